//! Templates: a message, and a part for each service that can show more.

mod budget;
mod functions;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod values;

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use self::text::Text;
use crate::fields::{self, Fields};
use crate::services::{FOREIGN_SECTIONS, SECTIONS, Section};
use crate::subject::RUNS;
use crate::{Config, Destination, Failure, Subject};

pub struct Template {
    message: Text,
    /// By section. One that cannot be parsed stops only its own service.
    parts: BTreeMap<&'static str, Result<Part, String>>,
    /// As it was written.
    source: Map<String, Value>,
}

/// Each text, with the fields that lead to it.
type Part = Vec<(Vec<String>, Text)>;

/// What templates have rendered, in their own shape.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Notification {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(flatten)]
    sections: BTreeMap<&'static str, Value>,
    /// The name of the last template that had something for the service.
    #[serde(skip)]
    pub(crate) template: String,
    #[serde(skip)]
    pub(crate) time: jiff::Timestamp,
}

impl Template {
    pub(crate) fn read(fields: &mut Fields) -> Result<Self, String> {
        let names = ["message"].into_iter().chain(SECTIONS.iter().map(|it| it.name)).chain(FOREIGN_SECTIONS);
        let mut source: Map<_, _> = names.map(|name| (name.to_owned(), fields.take(name))).collect();
        source.retain(|_, value| !value.is_null());
        let message = fields::text(source.get("message").cloned().unwrap_or_default(), "message")?;
        let message = Text::parse(&message).map_err(|problem| format!("message: {problem}"))?;
        let given = SECTIONS.iter().filter_map(|section| Some((section, source.get(section.name)?.clone())));
        let parts = given.map(|(section, value)| (section.name, read_part(section, value, fields))).collect();
        Ok(Self { message, parts, source })
    }

    pub(crate) fn check(&self, section: &Section) -> Result<(), String> {
        self.parts.get(section.name).and_then(|part| part.as_ref().err()).cloned().map_or(Ok(()), Err)
    }

    pub(crate) fn broken_parts(&self) -> impl Iterator<Item = &String> {
        self.parts.values().filter_map(|part| part.as_ref().err())
    }

    pub fn reads_runs(&self) -> bool {
        let texts = self.parts.values().flatten().flatten().map(|(_, text)| text);
        texts.chain([&self.message]).any(|text| text.source().contains(RUNS))
    }

    /// Whether its message, or its part for `section`, names the Secret.
    pub(crate) fn reads_secret(&self, section: &Section) -> bool {
        let texts = self.parts.get(section.name).into_iter().flatten().flatten().map(|(_, text)| text);
        let mut actions = texts.chain([&self.message]).flat_map(|text| text.source().split("{{").skip(1));
        actions.any(|action| action.split("}}").next().is_some_and(|code| code.contains(".secrets")))
    }

    /// Unrendered.
    pub fn message(&self) -> &str {
        self.message.source()
    }
}

impl Serialize for Template {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.source.serialize(serializer)
    }
}

fn read_part(section: &Section, value: Value, notes: &mut Fields) -> Result<Part, String> {
    let mut sources = Vec::new();
    let mut read = |fields: &mut Fields, under: &[String]| {
        let path = |names: &[&str]| under.iter().cloned().chain(names.iter().map(|it| (*it).to_owned())).collect();
        for name in section.texts {
            sources.push((path(&[name]), fields.text(name)?));
        }
        for name in section.maps {
            sources.extend(fields.pairs(name)?.into_iter().map(|(key, source)| (path(&[name, &key]), source)));
        }
        Ok(())
    };
    if section.is_by_service {
        for (service, value) in fields::map(value, section.name)? {
            notes.within(value, &format!("{}.{service}", section.name), |fields| read(fields, &[service]))?;
        }
    } else {
        notes.within(value, section.name, |fields| read(fields, &[]))?;
    }
    let parse = |(path, source): (Vec<String>, String)| match Text::parse(&source) {
        Ok(text) => Ok((path, text)),
        Err(problem) => Err(format!("{}.{}: {problem}", section.name, path.join(".").escape_debug())),
    };
    sources.into_iter().map(parse).collect()
}

pub(crate) fn render(
    config: &Config,
    names: &[String],
    only: Option<&Section>,
    to: &Destination,
    subject: &Subject,
) -> Result<Notification, Failure> {
    let (is_preview, no_secret) = (only.is_none(), Value::Object(Map::new()));
    let data = values::root(
        subject,
        if is_preview || config.exposes_secret_to(to) { config.secret() } else { &no_secret },
        to,
    );
    let mut notification = Notification { time: subject.now, ..Notification::default() };
    budget::renew(subject.now);
    for name in names {
        let template = config.template(name)?;
        let run = |text: &Text, field: &str| {
            let failed = Failure::permanent(format!("template.{name}: {} fails", field.escape_debug()));
            text.render(&data).map_err(|error| failed.quoting(error))
        };
        if let Some(message) = Some(run(&template.message, "message")?).filter(|message| !message.is_empty()) {
            notification.message = message;
        }
        for section in SECTIONS.iter().filter(|section| only.is_none_or(|only| only.name == section.name)) {
            let Some(part) = template.parts.get(section.name) else { continue };
            let part = part.as_ref().map_err(|problem| format!("template.{name}: {problem}"))?;
            notification.template.clone_from(name);
            let is_wanted = |path: &[String]| !section.is_by_service || only.is_none() || path[0] == to.service;
            for (path, text) in part.iter().filter(|(path, _)| is_wanted(path)) {
                let rendered = run(text, &format!("{}.{}", section.name, path.join(".")))?;
                notification.set(section, path, rendered);
            }
        }
    }
    Ok(notification)
}

impl Notification {
    fn set(&mut self, section: &Section, path: &[String], text: String) {
        let Some((field, under)) = path.split_last() else { return };
        let root = self.sections.entry(section.name).or_default();
        let parent = under.iter().fold(root, |value, name| &mut value[name]);
        if parent.is_null() {
            *parent = Value::Object(Map::new());
        }
        match parent.as_object_mut() {
            Some(fields) if !text.is_empty() => drop(fields.insert(field.clone(), text.into())),
            Some(fields) if section.is_replaced_whole => drop(fields.remove(field)),
            _ => {}
        }
    }

    /// Null if no template had one.
    pub(crate) fn part(&self, section: &Section) -> &Value {
        self.sections.get(section.name).unwrap_or(&Value::Null)
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        self.message.len() + self.sections.values().map(|part| part.to_string().len()).sum::<usize>()
    }
}
