//! Substitution of `{{args.NAME}}` throughout a metric.

use std::collections::HashMap;

use serde_json::Value;
use serin_crds::{Argument, Metric};

use super::secret_ref;
use crate::job;
use crate::text::excerpt;

/// The most text that arguments may put into a run's metrics, in KiB.
const MAX_INSERTED_KIB: usize = 1024;

/// What to do with a `{{…}}` that does not begin with `args.`.
#[derive(Clone, Copy, PartialEq)]
enum ForeignTags {
    Reject,
    /// A pod spec may hold other tools' templates, such as those of Vault Agent.
    Keep,
}

pub(crate) struct Substitution<'a> {
    values: HashMap<&'a str, &'a str>,
    inserted: usize,
}

impl<'a> Substitution<'a> {
    /// `secret` gives the text for the named `secretKeyRef` argument.
    pub(crate) fn new(args: &'a [Argument], secret: impl Fn(&str) -> Option<&'a str>) -> Result<Self, String> {
        let values = args.iter().map(|arg| {
            let value = if secret_ref(arg).is_some() { secret(&arg.name) } else { arg.value.as_deref() };
            let missing = || format!("argument \"{}\" was not supplied", excerpt(&arg.name));
            value.map(|value| (arg.name.as_str(), value)).ok_or_else(missing)
        });
        Ok(Self { values: values.collect::<Result<_, _>>()?, inserted: 0 })
    }

    /// The text that arguments have added to all metrics so far.
    pub(crate) fn get_inserted_bytes(&self) -> usize {
        self.inserted
    }

    pub(crate) fn metric(&mut self, metric: &Metric) -> Result<Metric, String> {
        let mut json = serde_json::to_value(metric).map_err(|error| error.to_string())?;
        let foreign_tags = if job::runs_pods(&metric.provider) { ForeignTags::Keep } else { ForeignTags::Reject };
        self.json(&mut json, foreign_tags)
            .map_err(|error| format!("{error} (in metric '{}')", excerpt(&metric.name)))?;
        // The decoder's own message could quote a secret.
        serde_json::from_value(json)
            .map_err(|_| format!("metric '{}' is malformed once its arguments are in place", excerpt(&metric.name)))
    }

    fn json(&mut self, json: &mut Value, foreign_tags: ForeignTags) -> Result<(), String> {
        match json {
            Value::String(text) => self.text(text, foreign_tags),
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.json(item, foreign_tags)),
            Value::Object(fields) => fields.values_mut().try_for_each(|field| self.json(field, foreign_tags)),
            _ => Ok(()),
        }
    }

    fn text(&mut self, text: &mut String, foreign_tags: ForeignTags) -> Result<(), String> {
        let mut expanded = String::new();
        let mut rest = text.as_str();
        while let Some((before, opened)) = rest.split_once("{{") {
            if foreign_tags == ForeignTags::Keep && !opened.trim_start().starts_with("args.") {
                // Only one brace is skipped, since the second may open a placeholder, as in `{{{args.a}}}`.
                let (literal, remainder) = rest.split_at(before.len() + 1);
                expanded.push_str(literal);
                rest = remainder;
                continue;
            }
            let Some((tag, after)) = opened.split_once("}}") else {
                return Err(format!("failed to resolve {{{{{}: close it with }}}}", excerpt(opened)));
            };
            let Some(value) = tag.trim().strip_prefix("args.").and_then(|name| self.values.get(name)) else {
                return Err(format!(
                    "failed to resolve {{{{{}}}}}: a placeholder is {{{{args.NAME}}}}, with NAME declared under args",
                    excerpt(tag)
                ));
            };
            self.inserted += value.len();
            if self.inserted > MAX_INSERTED_KIB << 10 {
                return Err(format!("arguments add more than {MAX_INSERTED_KIB} KiB to the metrics: shorten them"));
            }
            expanded.extend([before, value]);
            rest = after;
        }
        if rest.len() < text.len() {
            *text = expanded + rest;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::{metric, parse, seeded};

    fn expand(text: &str, value: &str) -> Result<String, String> {
        let args: Vec<Argument> = parse(json!([
            {"name": "a", "value": value},
            {"name": "key", "value": "loses", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}},
        ]));
        let metric = parse(metric("m", json!({"successCondition": text})));
        Ok(Substitution::new(&args, |_| Some("hidden"))?.metric(&metric)?.success_condition)
    }

    #[test]
    fn substitutes_once() {
        for (text, value, expected) in [
            ("{{args.a}}", "", ""),
            (r#"up{job="{{ args.a }}"}"#, "web", r#"up{job="web"}"#),
            ("up{ {{args.a}}}", "x", "up{ x}"),
            ("{{args.a}}{{args.key}}}}", "{{args.key}}", "{{args.key}}hidden}}"),
        ] {
            assert_eq!(expand(text, value).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn refuses_what_it_cannot_resolve() {
        for (text, expected) in [
            ("{{args.b}}", "failed to resolve {{args.b}}: "),
            ("{{ .Values.a }}", "failed to resolve {{ .Values.a }}: "),
            ("up{{{args.a}}}", "failed to resolve {{{args.a}}: "),
            ("{{args.a}", "failed to resolve {{args.a}: close it with }} (in metric 'm')"),
            (&"{{args.a}}".repeat(2000), "arguments add more than 1024 KiB"),
        ] {
            let error = expand(text, &"x".repeat(1000)).unwrap_err();
            assert!(error.starts_with(expected), "{error}");
        }
    }

    #[test]
    fn jobs_and_job_sets_keep_the_templates_of_other_tools() {
        let args: Vec<Argument> = parse(json!([{"name": "a", "value": "x"}]));
        let build_metrics = |text: &str| {
            let settings = json!({"metadata": {"annotations": {"template": text}}, "spec": {"command": [text]}});
            [json!({"job": settings}), json!({"plugin": {"serin/jobset": settings}})]
                .map(|provider| parse::<Metric>(json!({"name": "m", "provider": provider})))
        };
        let substitute = |metric: Metric| Substitution::new(&args, |_| None).unwrap().metric(&metric);
        for (text, expected) in [
            (r#"{{ with secret "db" }}{{ .Data.url }}{{ end }}"#, r#"{{ with secret "db" }}{{ .Data.url }}{{ end }}"#),
            (r#"{{ with secret "db/{{ args.a }}" }}"#, r#"{{ with secret "db/x" }}"#),
            ("{{{args.a}}} {{", "{x} {{"),
        ] {
            assert_eq!(build_metrics(text).map(substitute), build_metrics(expected).map(Ok), "{text}");
        }
        for outcome in build_metrics("{{ end }}{{args.b}}").map(substitute) {
            assert!(outcome.unwrap_err().starts_with("failed to resolve {{args.b}}"));
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_value_arrives_unchanged(value in "(?s).*") {
            prop_assert_eq!(expand("<{{args.a}}>", &value), Ok(format!("<{value}>")));
        }
    }
}
