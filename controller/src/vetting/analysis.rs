//! AnalysisRuns and templates.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;
use serin_analysis::lint;
use serin_analysis::no_data::{self, Policies};
use serin_analysis::templates::{RunRequest, build_run_spec};
use serin_crds::{AnalysisRunSpec, AnalysisTemplateRef, AnalysisTemplateSpec, Argument, FieldError, Metric};

use super::{Case, Severity};
use crate::index::template_key;
use crate::runtime::object::{Kind, ObjectRef, RawObject};

/// More are refused, of either.
const MOST_TEMPLATES: usize = 100;
const MOST_METRICS: usize = 100;
const UNDECLARED: &str = "a placeholder is";

/// Templates that are used together share their metrics and arguments.
pub(super) fn may_be_mended_by_another_template(message: &str) -> bool {
    [UNDECLARED, "was not resolved", "Rule didn't match", "no metrics"].iter().any(|sign| message.contains(sign))
}

/// The path of the first `templateName` that is `name`.
fn reference_to(name: &str, value: &Value, path: &str) -> Option<String> {
    match value {
        Value::Object(_) if value["templateName"] == name => Some(format!("{path}.templateName")),
        Value::Object(fields) => fields.iter().find_map(|(key, it)| reference_to(name, it, &format!("{path}.{key}"))),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(at, it)| reference_to(name, it, &format!("{path}[{at}]")))
        }
        _ => None,
    }
}

/// The validation of a metric names the field only in its message.
fn located(message: String, metric: &Value) -> FieldError {
    match message.split_once(": ").filter(|(path, _)| path.starts_with("provider.") && !path.contains(' ')) {
        Some((path, rest)) => FieldError::new(path, rest),
        None => {
            let mut words = message.split([' ', ':']).take(6);
            FieldError::new(words.find(|word| metric.get(word).is_some()).unwrap_or_default(), &message)
        }
    }
}

fn template_spec(object: &RawObject) -> AnalysisTemplateSpec {
    // What is wrong with another template is said of that one.
    object.spec().unwrap_or_default()
}

impl Case<'_> {
    /// One that only another template names is left to that one.
    pub(super) fn missing_template(&mut self, key: &ObjectRef) {
        if let Some(path) = reference_to(key.name(), &self.spec, "spec") {
            self.missing(path, key);
        }
    }

    pub(super) fn run(&mut self) -> Option<()> {
        let spec: AnalysisRunSpec = self.decode()?;
        let policies = Policies::parse(self.object.annotation(no_data::ANNOTATION));
        self.errors(policies.clone().err());
        let problems = self.metrics(&spec.metrics, &spec, &policies.unwrap_or_default());
        self.errors(problems);
        Some(())
    }

    pub(super) fn template(&mut self) -> Option<()> {
        let own: AnalysisTemplateSpec = self.decode()?;
        let policies = Policies::of_template(self.object.annotation(no_data::ANNOTATION), &own.metrics);
        self.errors(policies.clone().err());
        let (templates, is_complete) = self.included(&own);
        let uses = serde_json::to_string(&templates.values().collect::<Vec<_>>()).ok()?;
        let made_up = |arg: &Argument| Argument {
            name: arg.name.clone(),
            value: Some(lint::stand_in(&uses, &arg.name).into()),
            value_from: None,
        };
        let declared = templates.values().flat_map(|spec| &spec.args);
        let args: Vec<_> = declared.filter(|arg| arg.value.as_deref().is_none_or(str::is_empty)).map(made_up).collect();
        let cluster_scope = Some(self.key.kind.is_cluster_scoped());
        let roots = [AnalysisTemplateRef { template_name: self.key.name().into(), cluster_scope }];
        let request = RunRequest { templates: &roots, args: &args, dry_run: &[], measurement_retention: &[] };
        let merged = build_run_spec(&request, |it| templates.get(&template_key(&self.key, it)).map(Ok));
        let mut run = merged.map_err(|problem| self.errors([FieldError::new("spec", problem.message)])).ok()?;

        let policies = policies.unwrap_or_default();
        let is_undeclared = |finding: &lint::Finding| finding.message.contains(UNDECLARED);
        // An argument that another template declares may come with that one.
        if lint::check(&run, &policies, None, self.now).iter().any(is_undeclared) {
            let kinds = [Kind::AnalysisTemplate, Kind::ClusterAnalysisTemplate];
            let others = kinds.into_iter().flat_map(|kind| self.inputs.find(&self.key.neighbour(kind, "")));
            let offered: BTreeMap<_, _> =
                others.flat_map(|it| template_spec(&it).args).map(|arg| (arg.name.clone(), made_up(&arg))).collect();
            let is_lacking =
                |name: &String| uses.contains(&format!("args.{name}")) && run.args.iter().all(|it| it.name != *name);
            let borrowed: Vec<_> = offered.into_values().filter(|arg| is_lacking(&arg.name)).collect();
            run.args.extend(borrowed);
        }
        for mut problem in self.metrics(&own.metrics, &run, &policies) {
            let is_typo = is_complete && problem.message.contains(UNDECLARED);
            if is_typo || !may_be_mended_by_another_template(&problem.message) {
                self.errors([problem]);
            } else if is_complete {
                problem.message += "; as it is, it works only together with another template";
                self.warnings([problem]);
            }
        }
        Some(())
    }

    /// The template and those that it includes, with an empty one for each that is missing; and whether none is.
    pub(super) fn included(&mut self, own: &AnalysisTemplateSpec) -> (BTreeMap<ObjectRef, AnalysisTemplateSpec>, bool) {
        let (mut found, mut is_complete) = (BTreeMap::from([(self.key.clone(), own.clone())]), true);
        let mut wanted = VecDeque::from(own.templates.clone());
        while let Some(reference) = wanted.pop_front().filter(|_| found.len() <= MOST_TEMPLATES) {
            let key = template_key(&self.key, &reference);
            if found.contains_key(&key) {
                continue;
            }
            let spec = self.inputs.find(&key).first().filter(|_| !key.name().is_empty()).map(template_spec);
            if spec.is_none() {
                is_complete = false;
                self.missing_template(&key);
            }
            wanted.extend(spec.iter().flat_map(|spec| spec.templates.clone()));
            found.insert(key, spec.unwrap_or_default());
        }
        (found, is_complete)
    }

    /// Tries each of its `own` metrics by itself, and then the whole `run`. Returns the errors, and notes the rest.
    fn metrics(&mut self, own: &[Metric], run: &AnalysisRunSpec, policies: &Policies) -> Vec<FieldError> {
        let mut errors = Vec::new();
        for (at, metric) in own.iter().enumerate().take(MOST_METRICS) {
            self.report_refused_metric_fields(at, metric);
            let alone = AnalysisRunSpec { metrics: vec![metric.clone()], args: run.args.clone(), ..Default::default() };
            for lint::Finding { severity, field, message, .. } in lint::check(&alone, policies, None, self.now) {
                let problem = match field {
                    "" => located(message, &self.spec["metrics"][at]),
                    field => FieldError::new(field, message),
                };
                let problem = problem.under(format_args!("spec.metrics[{at}]"));
                match severity {
                    Severity::Error => errors.push(problem),
                    Severity::Warning | Severity::Info => self.note(severity, problem),
                }
            }
        }
        if errors.is_empty() {
            let of_whole = lint::check(run, policies, None, self.now).into_iter();
            // What is wrong with an included metric is said of its own template.
            let is_own = |it: &lint::Finding| it.metric.is_none_or(|_| run.metrics.len() == own.len());
            let of_whole = of_whole.filter(|it| it.severity == Severity::Error && is_own(it));
            errors.extend(of_whole.map(|it| FieldError::new("spec", it.message)));
        }
        errors
    }
}
