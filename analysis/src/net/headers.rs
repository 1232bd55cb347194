//! The headers of a request, none of which is ever shown.

use reqwest::header::{CONTENT_LENGTH, HeaderName, HeaderValue, TRANSFER_ENCODING};
use serin_crds::WebMetricHeader;

const MAX_HEADERS: usize = 100;

/// A metric's headers. Of two with one name, the later counts.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Headers {
    provider: &'static str,
    entries: Vec<(HeaderName, HeaderValue)>,
}

impl Headers {
    pub(crate) fn new(provider: &'static str) -> Self {
        Self { provider, entries: Vec::new() }
    }

    pub(crate) fn of(provider: &'static str, given: &[WebMetricHeader]) -> Result<Self, String> {
        if given.len() > MAX_HEADERS {
            return Err(format!("{provider} headers has more than {MAX_HEADERS} entries: remove some"));
        }
        let mut headers = Self::new(provider);
        for (index, header) in given.iter().enumerate() {
            let field = format!("{provider} headers[{index}].key");
            match HeaderName::from_bytes(header.key.as_bytes()) {
                // A wrong length would corrupt a connection that other runs use next.
                Ok(name) if name == CONTENT_LENGTH || name == TRANSFER_ENCODING => {
                    return Err(format!("{field}: {name} cannot be set: remove it"));
                }
                Ok(name) => headers.set(name, &header.value)?,
                Err(_) => return Err(format!("{field} is not a header name: use letters, digits and '-'")),
            }
        }
        Ok(headers)
    }

    pub(crate) fn set(&mut self, name: HeaderName, value: &str) -> Result<(), String> {
        let mut value = HeaderValue::from_bytes(value.as_bytes()).map_err(|_| {
            format!(
                "the value of {} header {name} has a line break or control character: remove it; \
                 a Secret made from a file often ends in one",
                self.provider
            )
        })?;
        value.set_sensitive(true);
        self.entries.retain(|(earlier, _)| *earlier != name);
        self.entries.push((name, value));
        Ok(())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &(HeaderName, HeaderValue)> {
        self.entries.iter()
    }
}
