//! Values read from Secrets, and keeping them out of what we report.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::ProfileKeys;
use crate::text::{ELLIPSIS, MAX_TEXT, printable};

/// Stands for a secret in status.
pub(crate) const MASK: &str = "*****";

/// Providers quote parts of a query and cut long ones, so any run of this many bytes of a secret is masked.
const FRAGMENT: usize = 6;

#[derive(Clone, Default, PartialEq)]
pub struct Secrets {
    /// The values of a run's `secretKeyRef` arguments, by name.
    arguments: BTreeMap<String, String>,
    /// Of one metric.
    profile: Option<Result<ProfileKeys, String>>,
}

impl Secrets {
    /// Values that are only to be [redacted](Self::redact).
    pub fn unnamed(values: impl Iterator<Item = impl Into<String>>) -> Self {
        Self {
            arguments: values.enumerate().map(|(at, value)| (at.to_string(), value.into())).collect(),
            profile: None,
        }
    }

    pub fn insert(&mut self, argument: impl Into<String>, value: impl Into<String>) {
        self.arguments.insert(argument.into(), value.into());
    }

    /// For the measurement whose [`Due::profile`](crate::Due::profile) it is. The error says why it cannot be read.
    pub fn set_profile(&mut self, keys: Result<ProfileKeys, String>) {
        self.profile = Some(keys);
    }

    pub(crate) fn profile(&self) -> Result<&ProfileKeys, String> {
        self.profile.as_ref().ok_or("the provider's Secret has not been read")?.as_ref().map_err(Clone::clone)
    }

    /// The start of `text`, printable and without any of these values.
    pub fn redact(&self, text: &str) -> String {
        self.redactor().clean(text, MAX_TEXT)
    }

    pub(crate) fn get(&self, argument: &str) -> Option<&str> {
        self.arguments.get(argument).map(String::as_str)
    }

    pub(crate) fn redactor(&self) -> Redactor {
        // A profile's address and region are no secrets, and errors need them.
        let keys =
            self.profile.iter().flatten().flatten().filter(|(key, _)| key.ends_with("-key") || *key == "authToken");
        Redactor {
            forms: self.arguments.values().chain(keys.map(|(_, value)| value)).flat_map(|value| forms(value)).collect(),
        }
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.arguments.keys().map(|name| (name, MASK))).finish()
    }
}

/// Masks secrets in text that came from a provider or a condition.
pub(crate) struct Redactor {
    /// In lower case, since host names, header names and hexadecimal escapes change case on their way.
    forms: BTreeSet<String>,
}

impl Redactor {
    /// The first `limit` bytes of `text`, printable and without secrets.
    pub(crate) fn clean(&self, text: &str, limit: usize) -> String {
        let kept = &text[..text.floor_char_boundary(limit)];
        // Look past the cut, to recognise a secret that it splits.
        let hidden = self.find(&text.as_bytes()[..text.len().min(limit + FRAGMENT)].to_ascii_lowercase());
        let mut shown = String::with_capacity(kept.len());
        let mut masking = false;
        for (at, character) in kept.char_indices() {
            let secret = hidden[at..at + character.len_utf8()].contains(&true);
            match (secret, masking) {
                (true, true) => {}
                (true, false) => shown.push_str(MASK),
                (false, _) => shown.push(character),
            }
            masking = secret;
        }
        if kept.len() < text.len() {
            shown.push_str(ELLIPSIS);
        }
        printable(&shown)
    }

    /// For each byte of `text`, whether it is part of a secret.
    fn find(&self, text: &[u8]) -> Vec<bool> {
        let mut hidden = vec![false; text.len()];
        // The text is indexed rather than the secrets, because only its size is bounded.
        let mut indexes: HashMap<usize, HashMap<&[u8], Vec<usize>>> = HashMap::new();
        for form in &self.forms {
            let width = form.len().min(FRAGMENT);
            let index = indexes.entry(width).or_insert_with(|| positions(text, width));
            for at in form.as_bytes().windows(width).filter_map(|fragment| index.remove(fragment)).flatten() {
                hidden[at..at + width].fill(true);
            }
        }
        hidden
    }
}

fn positions(text: &[u8], width: usize) -> HashMap<&[u8], Vec<usize>> {
    let mut index: HashMap<_, Vec<_>> = HashMap::new();
    for (at, fragment) in text.windows(width).enumerate() {
        index.entry(fragment).or_default().push(at);
    }
    index
}

/// The spellings in which a secret may come back.
fn forms(secret: &str) -> BTreeSet<String> {
    let mut forms = BTreeSet::new();
    // Inside a query's string literal, the provider reads the secret's backslashes as escapes.
    let unescaped: String = serde_json::from_str(&format!("\"{}\"", secret.trim())).unwrap_or_default();
    for value in BTreeSet::from([secret, secret.trim(), &unescaped]) {
        let in_form: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
        let in_path = percent_encoded(value, |byte| byte.is_ascii_graphic() && !b"\"#<>?`{}".contains(&byte));
        let in_go_url = percent_encoded(value, |byte| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte));
        forms.extend([in_form.replace('+', "%20"), in_form, in_path, in_go_url.replace("%20", "+"), in_go_url]);
        for quote in [json_escaped, go_json_escaped, go_quoted, html_escaped, rust_quoted] {
            // An error about a quoted string is often quoted again.
            let once = quote(value);
            forms.extend([quote(&once), once]);
        }
        // Basic authentication puts a secret at any of base64's three alignments.
        let aligned = (0..3).filter_map(|skipped| value.as_bytes().get(skipped..));
        forms.extend(aligned.map(|bytes| STANDARD_NO_PAD.encode(bytes)).filter(|form| form.len() >= FRAGMENT));
        // A number in a query comes back as a sample, in its shortest spelling.
        forms.extend(value.parse::<f64>().map(|number| number.to_string()));
        // A parser names the one word at which it stopped.
        let words = value.split(|c: char| !c.is_alphanumeric() && c != '_');
        forms.extend(words.filter(|word| (1..FRAGMENT).contains(&word.len())).map(|word| format!("\"{word}\"")));
        forms.insert(value.to_owned());
    }
    forms.into_iter().filter(|form| !form.trim().is_empty()).map(|form| form.to_ascii_lowercase()).collect()
}

fn percent_encoded(text: &str, is_kept: fn(u8) -> bool) -> String {
    let mut encoded = String::new();
    for byte in text.bytes() {
        if is_kept(byte) { encoded.push(byte.into()) } else { encoded.push_str(&format!("%{byte:02x}")) }
    }
    encoded
}

pub(crate) fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn go_json_escaped(text: &str) -> String {
    json_escaped(text).replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026")
}

fn go_quoted(text: &str) -> String {
    let named = [(r"\u0007", r"\a"), (r"\u000b", r"\v"), (r"\u00", r"\x"), ("\x7f", r"\x7f")];
    named.iter().fold(json_escaped(text), |text, (json, go)| text.replace(json, go))
}

fn html_escaped(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;")];
    entities.iter().fold(text.to_owned(), |text, (character, entity)| text.replace(*character, entity))
}

fn rust_quoted(text: &str) -> String {
    let quoted = format!("{text:?}");
    quoted[1..quoted.len() - 1].to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn clean(secret: &str, text: &str, limit: usize) -> String {
        let mut secrets = Secrets::default();
        secrets.insert("token", secret);
        secrets.redactor().clean(text, limit)
    }

    #[test]
    fn masks_every_spelling() {
        for (secret, text, expected) in [
            ("hunter2", "bad token hunter2.", "bad token *****."),
            ("abc", "abc abcabc ab", "***** ***** ab"),
            ("abc\n", "(abc)", "(*****)"),
            ("a b/c&d", "q=a+b%2Fc%26d;", "q=*****;"),
            ("a b/c&d", "q=a%20b%2fc%26d;", "q=*****;"),
            ("a b/c&d", "(a%20b/c&d)", "(*****)"),
            ("a*b~c", "(a%2Ab~c)", "(*****)"),
            ("a\"b\\c", r#"(a\"b\\c) (a\\\"b\\\\c)"#, "(*****) (*****)"),
            ("a<b>c", r"(a\u003cb\u003ec) (a&lt;b&gt;c)", "(*****) (*****)"),
            ("a\x01b\x07c", r"(a\x01b\ac) (a\u0001b\u0007c) (a\u{1}b\u{7}c)", "(*****) (*****) (*****)"),
            (r"(s3c\\r3t", r"missing ): `^(?:(s3c\r3t)$`", "missing ): `^(?:*****)$`"),
            ("Metrics.Internal", "no such host metrics.internal", "no such host *****"),
            ("0123456789abcdef", "near 01234567...", "near *****..."),
            ("pa55\"word", r#"unexpected identifier "word" in"#, "unexpected identifier ***** in"),
            ("pa55\"words", r#"unexpected identifier "words" in"#, "unexpected identifier ***** in"),
            ("correct-horse", "Basic bWU6Y29ycmVjdC1ob3JzZQ==", "Basic bWU6*****=="),
            ("0042.50", "[42.5]", "[*****]"),
            ("пароль", "это пароль!", "это *****!"),
            ("", "nothing to hide", "nothing to hide"),
            (" \n", "nothing to hide", "nothing to hide"),
        ] {
            assert_eq!(clean(secret, text, 1024), expected, "{secret:?}");
        }
    }

    #[test]
    fn masks_a_secret_that_the_limit_splits() {
        assert_eq!(clean("hunter2-hunter3", "is: hunter2-hunter3", 5), "is: *****…");
    }

    #[test]
    fn debug_output_has_names_only() {
        let mut secrets = Secrets::default();
        secrets.insert("token", "hunter2");
        assert_eq!(format!("{secrets:?}"), r#"{"token": "*****"}"#);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn nothing_of_a_secret_survives_any_cut(
            secret in "[g-z][g-zé \"\\\\<&/%+]{0,20}[g-z]", before in "[0-9]{0,9}", limit in 0..80usize, spelling in 0..3,
        ) {
            let spelt = match spelling {
                0 => secret.clone(),
                1 => url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
                _ => serde_json::to_string(&secret).unwrap(),
            };
            let shown = clean(&secret, &format!("{before}{spelt}{before}"), limit);
            prop_assert!(!shown.contains(char::is_alphabetic), "{shown}");
        }
    }
}
