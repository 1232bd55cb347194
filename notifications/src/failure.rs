//! Why something was not sent.

use std::time::Duration;

use serin_analysis::Secrets;
use serin_analysis::net::Unsent;

/// Only [`Config::explain`](crate::Config::explain) can put it into words, since part of it may quote a secret.
#[derive(Clone)]
pub struct Failure {
    summary: String,
    /// The words of a receiver, a library or a template.
    quote: String,
    is_transient: bool,
    retry_after: Option<Duration>,
}

impl Failure {
    /// `summary` must hold nothing that came from a Secret.
    pub(crate) fn permanent(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), quote: String::new(), is_transient: false, retry_after: None }
    }

    pub fn transient(summary: impl Into<String>) -> Self {
        Self::permanent(summary).transient_if(true)
    }

    pub(crate) fn transient_if(self, is_transient: bool) -> Self {
        Self { is_transient, ..self }
    }

    pub(crate) fn quoting(self, quote: impl ToString) -> Self {
        Self { quote: quote.to_string(), ..self }
    }

    pub(crate) fn retrying_after(self, retry_after: Option<Duration>) -> Self {
        Self { retry_after, ..self }
    }

    /// Whether another attempt may succeed.
    pub fn is_transient(&self) -> bool {
        self.is_transient
    }

    /// How long the receiver has asked us to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    pub(crate) fn without(&self, secrets: &Secrets) -> String {
        const LONGEST_QUOTE: usize = 300;
        let quote = secrets.redact(self.quote.trim()).split_whitespace().collect::<Vec<_>>().join(" ");
        match &quote[..quote.floor_char_boundary(LONGEST_QUOTE)] {
            "" => self.summary.clone(),
            quote => format!("{}: {quote}", self.summary),
        }
    }
}

impl std::fmt::Debug for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.summary)
    }
}

/// A fault of the configuration, in our own words.
impl From<String> for Failure {
    fn from(summary: String) -> Self {
        Self::permanent(summary)
    }
}

impl From<Unsent> for Failure {
    fn from(unsent: Unsent) -> Self {
        match unsent {
            Unsent::Refused(reason) => Self::permanent("the address is refused").quoting(reason),
            Unsent::Failed(reason) => Self::transient("cannot reach the receiver").quoting(reason),
        }
    }
}
