//! The objects of a file, with what kubectl and the API server would say of them. `serin create` reads by this too.

use std::path::Path;

use console::Color;
use serde::{Serialize, Serializer};
use serde_json::Value;
use serin_controller::vetting::{Finding, Severity};
use serin_crds::FieldError;

use super::{kinds, shape};
use crate::api::Kind;
use crate::manifests::{Document, Fault, Place, Places, Source};
use crate::output::{Table, Text};

/// How a file came to be read, which tells how sure it is to be a manifest.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Named,
    Folder,
    /// Among the templates of a Helm chart.
    Chart,
}

pub struct Manifest {
    pub file: String,
    /// If Serin serves it.
    pub kind: Option<Kind>,
    /// Without what the API server would drop, and with slips mended so that they hide no other fault.
    pub value: Value,
    pub places: Places,
    /// The paths at which it could not be mended.
    spoilt: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Remark {
    pub file: String,
    #[serde(flatten)]
    pub place: Place,
    #[serde(serialize_with = "as_text")]
    pub severity: Severity,
    /// This and the field are empty where there is none.
    pub object: String,
    pub field: String,
    pub message: String,
}

fn as_text<S: Serializer>(severity: &Severity, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(severity)
}

impl Remark {
    fn of_file(file: &str, severity: Severity, Fault { place, message }: Fault) -> Self {
        Self { file: file.into(), place, severity, object: String::new(), field: String::new(), message }
    }

    pub fn unreadable(path: &Path, origin: Origin, error: &anyhow::Error) -> Self {
        let severity = if origin == Origin::Named { Severity::Error } else { Severity::Warning };
        Self::of_file(&path.display().to_string(), severity, Place::START.fault(format!("{error:#}")))
    }
}

/// A line for each, as editors and CI systems know them from compilers.
pub fn render(remarks: &[Remark], colors: bool) -> String {
    let line = |Remark { file, place: Place { line, column }, severity, object, field, message }: &Remark| {
        let color = match severity {
            Severity::Error => Color::Red,
            Severity::Warning => Color::Yellow,
            Severity::Info => Color::Cyan,
        };
        let start = [format!("{file}:{line}:{column}").into(), Text::colored(&severity.to_string(), Some(color))];
        let rest =
            [object, field, message].into_iter().filter(|part| !part.is_empty()).map(|part| part.as_str().into());
        vec![Text::join(start.into_iter().chain(rest), ": ")]
    };
    Table::default().render(&remarks.iter().map(line).collect::<Vec<_>>(), colors)
}

impl Manifest {
    pub fn text(&self, pointer: &str) -> &str {
        self.value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn remark(&self, Finding { severity, problem: FieldError { path, message } }: Finding) -> Remark {
        let remark = self.remark_at(severity, self.places.of(&path).fault(message));
        Remark { field: path, ..remark }
    }

    /// Such as `Rollout/web`.
    pub fn title(&self) -> String {
        let parts = ["/kind", "/metadata/name", "/metadata/generateName"].map(|pointer| self.text(pointer));
        parts.into_iter().filter(|part| !part.is_empty()).take(2).collect::<Vec<_>>().join("/")
    }

    fn remark_at(&self, severity: Severity, fault: Fault) -> Remark {
        Remark { object: self.title(), ..Remark::of_file(&self.file, severity, fault) }
    }

    /// Whether a fault at `path` would only follow from one that has been reported.
    pub fn is_spoilt(&self, path: &str) -> bool {
        let within = |inner: &str, outer: &str| {
            inner
                .strip_prefix(outer)
                .filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
                .map(|rest| rest.matches(['.', '[']).count())
        };
        self.spoilt.iter().any(|spoilt| within(path, spoilt).is_some() || within(spoilt, path) == Some(1))
    }
}

/// Whether it has an action of Go's templates, or one of Jinja's or Backstage's. An analysis's `{{args.name}}` is none.
fn looks_like_a_template(text: &str) -> bool {
    const STARTS: &[&str] =
        &["-", ".", "$", "/*", "if ", "range ", "with ", "include ", "template ", "toYaml ", "tpl "];
    let is_gos = |action: &str| STARTS.iter().any(|start| action.trim_start().starts_with(start));
    text.contains("${{") || text.contains("{%") || text.split("{{").skip(1).any(is_gos)
}

pub fn read(source: &Source, origin: Origin) -> (Vec<Manifest>, Vec<Remark>) {
    let Source { name, text, garbled } = source;
    let (mut manifests, mut remarks, is_named) = (Vec::new(), Vec::new(), origin == Origin::Named);
    // An autoscaler names a Rollout too, further in.
    let is_declared = |kind: &Kind| text.lines().any(|line| line.starts_with("kind:") && line.contains(kind.name()));
    let is_ours = kinds::SERVED.iter().any(|kind| text.contains(kind.api_version()) && is_declared(kind));
    // UTF-16 with no byte order mark is to be reported too.
    let has_word = |word: &str| text.replace('\0', "").contains(word);
    let is_manifest = is_named || has_word("apiVersion");
    if !is_manifest && !has_word("kind") {
        return (manifests, remarks);
    }
    let documents = source.documents();
    // A sound manifest may hold templates too, such as those of notifications.
    let lines: Vec<_> = text.lines().collect();
    let is_at_an_action = |fault: &Fault| {
        lines.iter().skip(fault.place.line.saturating_sub(2)).take(2).any(|line| looks_like_a_template(line))
    };
    let mut faults = documents.iter().filter_map(|document| document.as_ref().err());
    if (origin == Origin::Chart && looks_like_a_template(text)) || faults.any(is_at_an_action) {
        let place = Place::after(text.split("{{").next().unwrap_or_default());
        let message = "this looks like a template, so it is not checked; render it first, as in \
                       `helm template CHART | serin lint -`";
        let severity = if is_named { Severity::Error } else { Severity::Warning };
        let first = documents.into_iter().find_map(Result::err).filter(|_| is_named);
        remarks.extend((is_named || is_ours).then(|| Remark::of_file(name, severity, place.fault(message))));
        remarks.extend(first.map(|fault| Remark::of_file(name, severity, fault)));
        return (manifests, remarks);
    }
    for document in documents {
        match document {
            Ok(document) => manifests
                .extend(document.objects().into_iter().filter_map(|it| object(name, it, is_named, &mut remarks))),
            Err(fault) if is_manifest => remarks.push(Remark::of_file(name, Severity::Error, fault)),
            Err(_) => {}
        }
    }
    let garbled = garbled.clone().filter(|_| !manifests.is_empty());
    remarks.extend(garbled.map(|fault| Remark::of_file(name, Severity::Warning, fault)));
    (manifests, remarks)
}

fn object(file: &str, document: Document, is_named: bool, remarks: &mut Vec<Remark>) -> Option<Manifest> {
    let Document { value, places } = document;
    // A chart's values may have a `kind` too.
    if !is_named && value.is_object() && value["apiVersion"].is_null() && value["metadata"].is_null() {
        return None;
    }
    let (kind, faults) = kinds::identify(&value);
    let mut findings: Vec<_> =
        faults.into_iter().map(|problem| Finding { severity: Severity::Error, problem }).collect();
    let is_object = |value: &Value| value["apiVersion"].is_string() && value["kind"].is_string();
    if kind.is_none() && findings.is_empty() && !is_object(&value) {
        let message = match value.as_array().is_some_and(|items| items.iter().any(|it| kinds::identify(it).0.is_some()))
        {
            true => "kubectl reads no bare list of objects; put --- between them, or wrap them in a List",
            false if is_named => "this is no Kubernetes object; give it an apiVersion and a kind",
            false => return None,
        };
        remarks.push(Remark::of_file(file, Severity::Error, places.own.fault(message)));
        return None;
    }
    let mut manifest = Manifest { file: file.into(), kind, value, places, spoilt: Vec::new() };
    if let Some(kind) = kind {
        (manifest.value["apiVersion"], manifest.value["kind"]) = (kind.api_version().into(), kind.name().into());
        manifest.spoilt = shape::check(kind, &mut manifest.value, &mut findings);
        remarks.extend(manifest.places.repeats().into_iter().map(|it| manifest.remark_at(Severity::Warning, it)));
    }
    remarks.extend(findings.into_iter().map(|finding| manifest.remark(finding)));
    Some(manifest)
}
