//! Passes secret arguments to the pods of a Job or JobSet by reference, so that no object holds their values.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use serin_crds::{Argument, FieldError, Metric, SecretKeyRef};

use crate::arguments::{Substitution, secret_ref};
use crate::text::excerpt;
use crate::validation::SECRET_STAND_IN;

/// The pod spec within the settings of a Job, and of a JobSet. `*` is any list index.
const POD_SPEC_PATHS: [&str; 2] = ["spec/template/spec", "spec/replicatedJobs/*/template/spec/template/spec"];
const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];
/// The fields of a container in which the kubelet expands `$(VAR)` from a Secret.
const EXPANDED_FIELDS: [&str; 3] = ["command/*", "args/*", "env/*/value"];
const VARIABLE_PREFIX: &str = "SERIN_SECRET_ARG_";

/// The secret arguments of a run, each of which is substituted as the marker `SECRET_STAND_IN<INDEX>`.
pub(super) struct SecretArguments<'a> {
    args: &'a [Argument],
    markers: Vec<String>,
}

/// Refuses a secret argument in a field of `settings` that cannot refer to a Secret.
pub(super) fn check_fields(settings: &Value) -> Result<(), FieldError> {
    let mut rest = settings.clone();
    for container in select_containers(&mut rest) {
        for path in EXPANDED_FIELDS {
            for field in select_values(container, path).into_iter().filter(|field| field.is_string()) {
                field.take();
            }
        }
    }
    match find_marker(&rest) {
        Some(path) => Err(FieldError::forbidden(
            excerpt(path.trim_start_matches('.')),
            "a secret argument would be stored here as text; use it only in a container's command, args or env value",
        )),
        None => Ok(()),
    }
}

/// The path of the first string in `value` that has a secret argument.
pub(super) fn find_marker(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => text.contains(SECRET_STAND_IN).then(String::new),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(index, item)| Some(format!("[{index}]{}", find_marker(item)?)))
        }
        Value::Object(fields) => fields.iter().find_map(|(key, field)| Some(format!(".{key}{}", find_marker(field)?))),
        _ => None,
    }
}

fn select_values<'a>(root: &'a mut Value, path: &str) -> Vec<&'a mut Value> {
    let mut values = vec![root];
    for segment in path.split('/') {
        values = match segment {
            "*" => values.into_iter().filter_map(Value::as_array_mut).flatten().collect(),
            key => values.into_iter().filter_map(|value| value.get_mut(key)).collect(),
        };
    }
    values
}

fn select_containers(settings: &mut Value) -> Vec<&mut Value> {
    let is_job_set = settings.pointer("/spec/replicatedJobs").is_some();
    let pod_specs = select_values(settings, POD_SPEC_PATHS[usize::from(is_job_set)]);
    let fields = pod_specs.into_iter().filter_map(Value::as_object_mut).flatten();
    let lists = fields.filter(|(key, _)| CONTAINER_LISTS.contains(&key.as_str()));
    lists.filter_map(|(_, list)| list.as_array_mut()).flatten().filter(|container| container.is_object()).collect()
}

impl<'a> SecretArguments<'a> {
    pub(super) fn new(args: &'a [Argument]) -> Self {
        Self { args, markers: (0..args.len()).map(|index| format!("{SECRET_STAND_IN}<{index}>")).collect() }
    }

    pub(super) fn substitute(&self, metric: &Metric) -> Result<Metric, String> {
        let get_marker = |name: &str| {
            let index = self.args.iter().rposition(|arg| arg.name == name && secret_ref(arg).is_some())?;
            Some(self.markers[index].as_str())
        };
        Substitution::new(self.args, get_marker)?.metric(metric)
    }

    /// Replaces each marker in `settings` by a reference to its Secret.
    pub(super) fn replace_markers(&self, settings: &mut Value) -> Result<(), FieldError> {
        check_fields(settings)?;
        for container in select_containers(settings) {
            for variable in select_values(container, "env/*") {
                let marker = variable["value"].as_str().and_then(|text| text.strip_prefix(SECRET_STAND_IN));
                if let Some((index, "")) = marker.and_then(|text| self.parse_index(text)) {
                    *variable = self.build_variable(variable["name"].take(), index);
                }
            }
            let mut indices = BTreeSet::new();
            for path in EXPANDED_FIELDS {
                for field in select_values(container, path) {
                    if let Some(text) = field.as_str().filter(|text| text.contains(SECRET_STAND_IN)) {
                        *field = self.insert_references(text, &mut indices).into();
                    }
                }
            }
            if !indices.is_empty() {
                // A variable can refer only to those before it.
                let added =
                    indices.iter().map(|index| self.build_variable(format!("{VARIABLE_PREFIX}{index}").into(), *index));
                let existing = container["env"].as_array().cloned().unwrap_or_default();
                container["env"] = added.chain(existing).collect();
            }
        }
        Ok(())
    }

    /// Parses the `<INDEX>` of a secret argument at the start of `text`, and returns the text after it.
    fn parse_index<'t>(&self, text: &'t str) -> Option<(usize, &'t str)> {
        let (digits, rest) = text.strip_prefix('<')?.split_once('>')?;
        let index = digits.parse().ok()?;
        self.get_reference(index).map(|_| (index, rest))
    }

    fn get_reference(&self, index: usize) -> Option<&SecretKeyRef> {
        secret_ref(self.args.get(index)?)
    }

    fn build_variable(&self, name: Value, index: usize) -> Value {
        json!({"name": name, "valueFrom": {"secretKeyRef": self.get_reference(index)}})
    }

    fn insert_references(&self, text: &str, indices: &mut BTreeSet<usize>) -> String {
        let escaped = escape_dollars(text);
        let mut parts = escaped.split(SECRET_STAND_IN);
        let mut output = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            match self.parse_index(part) {
                Some((index, rest)) => {
                    indices.insert(index);
                    output += &format!("$({VARIABLE_PREFIX}{index}){rest}");
                }
                None => output.extend([SECRET_STAND_IN, part]),
            }
        }
        output
    }
}

/// Doubles each literal `$` that would keep the kubelet from expanding a `$(VAR)` in place of a marker: one directly
/// before the marker, and those of a shell's `$(command)` around it.
fn escape_dollars(text: &str) -> String {
    let (mut output, mut rest, mut has_closing) = (String::new(), text, true);
    while let Some(start) = rest.find('$') {
        output.push_str(&rest[..start]);
        rest = &rest[start..];
        let (length, needs_escape) = if rest.starts_with("$(") {
            // Once none is left, searching again for each `$(` would take quadratic time.
            let end = if has_closing { rest.find(')') } else { None };
            has_closing = end.is_some();
            end.map_or((1, true), |end| (end + 1, rest[..end].contains(SECRET_STAND_IN)))
        } else if rest.starts_with("$$") {
            (2, false)
        } else {
            (1, rest[1..].starts_with(SECRET_STAND_IN))
        };
        let token = &rest[..length];
        output += &if needs_escape { token.replace('$', "$$") } else { token.to_owned() };
        rest = &rest[length..];
    }
    output + rest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{parse, seeded};

    fn build_job(container: &Value) -> Result<Value, String> {
        let args: Vec<Argument> = parse(json!([
            {"name": "tag", "value": "v2"},
            {"name": "token", "valueFrom": {"secretKeyRef": {"name": "api", "key": "token"}}},
        ]));
        let job = json!({"spec": {"template": {"spec": {"containers": [container], "initContainers": [container]}}}});
        let secrets = SecretArguments::new(&args);
        let metric = secrets.substitute(&parse(json!({"name": "m", "provider": {"job": job}})))?;
        let mut settings = json!(metric.provider.job);
        secrets.replace_markers(&mut settings).map_err(|error| error.to_string())?;
        let pod = &settings["spec"]["template"]["spec"];
        assert_eq!(pod["containers"], pod["initContainers"]);
        Ok(pod["containers"][0].clone())
    }

    /// The kubelet's documented expansion, with the secret's variable and `A` defined.
    fn expand_variables(text: &str) -> String {
        let pattern = regex::Regex::new(r"\$\$|\$\(([^)]*)\)").unwrap();
        let expand = |found: &regex::Captures| match found.get(1).map(|name| name.as_str()) {
            None => "$".to_owned(),
            Some("SERIN_SECRET_ARG_1") => "hunter2".to_owned(),
            Some("A") => "a".to_owned(),
            Some(_) => found[0].to_owned(),
        };
        pattern.replace_all(text, expand).into_owned()
    }

    #[test]
    fn a_secret_argument_becomes_a_reference() {
        let container = json!({
            "image": "check:{{args.tag}}",
            "command": ["sh", "-c", "echo $HOME $(curl -u me:{{args.token}}) $(A)"],
            "args": ["{{args.token}}"],
            "env": [{"name": "WHOLE", "value": "{{args.token}}"}, {"name": "PART", "value": "Bearer {{args.token}}"}],
        });
        let source = json!({"secretKeyRef": {"name": "api", "key": "token"}});
        let expected = json!({
            "image": "check:v2",
            "command": ["sh", "-c", "echo $HOME $$(curl -u me:$(SERIN_SECRET_ARG_1)) $(A)"],
            "args": ["$(SERIN_SECRET_ARG_1)"],
            "env": [
                {"name": "SERIN_SECRET_ARG_1", "valueFrom": source},
                {"name": "WHOLE", "valueFrom": source},
                {"name": "PART", "value": "Bearer $(SERIN_SECRET_ARG_1)"},
            ],
        });
        assert_eq!(build_job(&container), Ok(expected));
        assert_eq!(build_job(&json!({"args": ["$({{args.tag}}"]})), Ok(json!({"args": ["$(v2"]})));
    }

    #[test]
    fn a_field_that_cannot_refer_to_a_secret_is_refused() {
        for (container, path) in [
            (json!({"image": "check:{{args.token}}"}), "containers[0].image"),
            (json!({"env": [{"name": "{{args.token}}"}]}), "containers[0].env[0].name"),
            (json!({"args": [["{{args.token}}"]]}), "containers[0].args[0][0]"),
            (json!({"startupProbe": {"exec": {"command": ["{{args.token}}"]}}}), "startupProbe.exec.command[0]"),
        ] {
            let error = build_job(&container).unwrap_err();
            assert!(error.contains(&format!("{path}: Forbidden")), "{error}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_process_sees_the_same_text_as_with_the_value_inlined(
            parts in prop::collection::vec(prop::sample::select(&["$", "$(", "(", ")", "A", "é ", "{{args.token}}"][..]), 0..12),
        ) {
            let text = parts.concat();
            let container = build_job(&json!({"args": [text]})).unwrap();
            let expected = expand_variables(&text.replace("{{args.token}}", "hunter2"));
            prop_assert_eq!(expand_variables(container["args"][0].as_str().unwrap()), expected);
        }
    }
}
