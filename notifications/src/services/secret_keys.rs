//! `$key` in a service's settings, which stands for that key of the Secret.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Service;
use crate::fields::Fields;
use crate::{Data, SECRET, quoted};

static KEY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$([-0-9A-Z_a-z]+)").expect("it is valid"));

/// In these, a key that is missing concerns one recipient only.
const BY_RECIPIENT: [&str; 3] = ["recipientUrls", "webhooks", "serviceKeys"];
const CREDENTIALS: [&str; 7] = ["apiKey", "basicAuth", "bearerToken", "headers", "password", "serviceKeys", "token"];

#[derive(Default)]
pub struct Filled {
    pub credentials: Vec<String>,
    missing: Option<String>,
}

impl Filled {
    pub fn explain(&self, problem: String) -> String {
        self.missing.iter().fold(problem, |problem, missing| format!("{problem}, or {missing}"))
    }
}

fn lacks(key: &str) -> String {
    format!("Secret {SECRET} has no key {}; add it", quoted(key))
}

/// The key that `text` is nothing but.
fn sole_key(text: &str) -> Option<&str> {
    KEY.find(text).filter(|found| found.len() == text.len()).map(|_| &text[1..])
}

/// As in Argo, a `$` that names no key stays: it may be part of a password. A whole value never does.
pub fn fill(fields: &mut Fields, secret: &Data, room: &mut usize) -> Result<Filled, String> {
    let (mut filled, mut problem) = (Filled::default(), None);
    fields.edit_strings(|field, text| {
        let is_among = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(field));
        let whole = sole_key(text.trim_start_matches("Bearer ")).filter(|key| !secret.contains_key(*key));
        if let Some(key) = whole.filter(|_| !is_among(&BY_RECIPIENT)) {
            problem = Some(format!("for {field}, {}", lacks(key)));
        }
        let value_of = |found: &Captures| match secret.get(&found[1]) {
            Some(value) if value.len() > *room => {
                problem = Some(format!("services may take {} MiB from the Secret", Service::MOST_BYTES >> 20));
                String::new()
            }
            Some(value) => {
                *room -= value.len();
                value.clone()
            }
            None => {
                // What follows a `$` in a password is part of that password.
                filled.missing = filled.missing.take().or((!is_among(&CREDENTIALS)).then(|| lacks(&found[1])));
                found[0].to_owned()
            }
        };
        *text = KEY.replace_all(text, value_of).into_owned();
        // A webhook's URL is often its only credential.
        let after_host = url::Url::parse(text)
            .ok()
            .filter(url::Url::has_host)
            .map(|url| [url.password().unwrap_or_default(), &url[url::Position::BeforePath..]].map(String::from));
        let credentials = after_host.into_iter().flatten().chain(is_among(&CREDENTIALS).then(|| text.clone()));
        filled.credentials.extend(credentials.filter(|credential| credential.len() > 1));
    });
    problem.map_or(Ok(filled), Err)
}

/// A URL or key for each recipient.
pub struct Recipients {
    field: &'static str,
    values: BTreeMap<String, String>,
}

impl Recipients {
    pub fn read(fields: &mut Fields, field: &'static str) -> Result<Self, String> {
        Ok(Self { field, values: fields.pairs(field)? })
    }

    pub fn get(&self, recipient: &str) -> Result<&str, String> {
        let absent = || format!("{} has no {}; add it, or correct the recipient", self.field, quoted(recipient));
        let value = self.values.get(recipient).ok_or_else(absent)?;
        sole_key(value).map_or(Ok(value.trim()), |key| Err(lacks(key)))
    }

    pub fn url(&self, recipient: &str) -> Result<url::Url, String> {
        super::http::url(self.get(recipient)?, self.field)
    }
}
