//! Writes Prometheus's text format directly. A registry would hold every label of every object a second time.

use std::fmt::Write;

#[derive(Default)]
pub struct Exposition {
    pub text: String,
}

pub type Labels<'a> = &'a [(&'a str, &'a str)];

impl Exposition {
    pub fn family(&mut self, name: &str, kind: &str, help: &str) {
        self.text.extend(["# HELP ", name, " ", help, "\n# TYPE ", name, " ", kind, "\n"]);
    }

    pub fn sample(&mut self, name: &str, labels: Labels, value: impl Value) {
        self.sample_of(name, &Identity::default(), labels, value);
    }

    pub fn sample_of(&mut self, name: &str, identity: &Identity, labels: Labels, value: impl Value) {
        let text = &mut self.text;
        text.push_str(name);
        text.push_str(&identity.0);
        append(text, labels, identity.0.is_empty());
        if !identity.0.is_empty() || !labels.is_empty() {
            text.push('}');
        }
        text.push(' ');
        value.append_to(text);
        text.push('\n');
    }
}

/// The labels that one object's samples begin with, written once.
#[derive(Default)]
pub struct Identity(String);

impl Identity {
    pub fn set(&mut self, namespace: &str, name: &str) -> &Self {
        self.0.clear();
        append(&mut self.0, &[("name", name), ("namespace", namespace)], true);
        self
    }
}

fn append(text: &mut String, labels: Labels, mut is_first: bool) {
    for (label, value) in labels {
        text.push(if std::mem::take(&mut is_first) { '{' } else { ',' });
        text.push_str(label);
        text.push_str("=\"");
        if value.bytes().any(|byte| matches!(byte, b'\\' | b'"' | b'\n')) {
            text.push_str(&value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
        } else {
            text.push_str(value);
        }
        text.push('"');
    }
}

/// Nearly every sample is a small integer, for which `Display` costs as much as the rest of the line.
pub trait Value {
    fn append_to(self, text: &mut String);
}

impl Value for i64 {
    fn append_to(self, text: &mut String) {
        text.push_str(itoa::Buffer::new().format(self));
    }
}

impl Value for f64 {
    fn append_to(self, text: &mut String) {
        // Writing to a String cannot fail.
        let _ = write!(text, "{self}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_text_stays_inside_its_label() {
        let mut out = Exposition::default();
        out.sample_of("a", Identity::default().set("shop", "web"), &[("metric", "x\"} 1\nb\\")], 1);
        out.sample("b", &[], 0.5);
        assert_eq!(out.text, "a{name=\"web\",namespace=\"shop\",metric=\"x\\\"} 1\\nb\\\\\"} 1\nb 0.5\n");
    }
}
