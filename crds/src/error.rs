//! Errors that name a field.

use std::fmt::Display;

use serde::Serialize;

/// The most characters of a user's value that an error repeats.
const MAX_QUOTED: usize = 100;

/// What is wrong with one field, and how to mend it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {message}")]
pub struct FieldError {
    /// Such as `spec.strategy.canary.steps[0].setWeight`.
    pub path: String,
    /// In Kubernetes' style, such as `Invalid value: 120: must be from 0 to 100`.
    pub message: String,
}

impl FieldError {
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self { path: path.into(), message: message.into() }
    }

    /// The field has a value that it cannot have.
    pub fn invalid(path: impl Into<String>, value: impl Serialize, detail: impl Display) -> Self {
        let value = serde_json::to_string(&value).unwrap_or_default();
        Self::new(path, format!("Invalid value: {}: {detail}", shorten(&value)))
    }

    /// The field is missing.
    pub fn required(path: impl Into<String>, detail: impl Display) -> Self {
        Self::new(path, format!("Required value: {detail}"))
    }

    /// The field must not be set.
    pub fn forbidden(path: impl Into<String>, detail: impl Display) -> Self {
        Self::new(path, format!("Forbidden: {detail}"))
    }

    /// Puts the path of the enclosing field in front.
    #[must_use]
    pub fn under(mut self, parent: impl Display) -> Self {
        let parent = parent.to_string();
        let joined = parent.is_empty() || self.path.is_empty() || self.path.starts_with('[');
        self.path = format!("{parent}{}{}", if joined { "" } else { "." }, self.path);
        self
    }
}

/// Makes a user's text fit for one line of a message.
pub(crate) fn shorten(text: &str) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c });
    let mut short: String = chars.by_ref().take(MAX_QUOTED).collect();
    if chars.next().is_some() {
        short.push_str("...");
    }
    short
}
