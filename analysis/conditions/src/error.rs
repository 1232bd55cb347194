use std::fmt;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why a condition has no answer. It displays as one line, and never repeats the content of a string.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Details {
    message: String,
    remedy: Option<String>,
    offset: Option<usize>,
    line_and_column: Option<(usize, usize)>,
    index_out_of_range: bool,
    over_limit: bool,
}

impl Error {
    /// Whether the condition read an element that a list does not have, as `result[0]` does when there is no data.
    pub fn is_index_out_of_range(&self) -> bool {
        self.0.index_out_of_range
    }

    /// Whether the expression met nil, or the end of a list, where it needed a value.
    pub fn is_about_absence(&self) -> bool {
        // A message names types and functions, and never quotes a value.
        self.0.index_out_of_range || self.0.message.split(|c: char| !c.is_alphanumeric()).any(|word| word == "nil")
    }

    /// Whether it is valid, but costs too much.
    pub fn is_over_limit(&self) -> bool {
        self.0.over_limit
    }

    pub(crate) fn over_limit(mut self) -> Self {
        self.0.over_limit = true;
        self
    }

    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), ..Details::default() }))
    }

    pub(crate) fn index_out_of_range(index: i64, length: usize) -> Self {
        let mut error = match length {
            0 => Self::new(format!("index {index} is out of range: the list is empty"))
                .remedy("say what no data means, as in `len(result) > 0 && result[0] < 1`"),
            _ => Self::new(format!("index {index} is out of range: the list's length is {length}"))
                .remedy("test len() first"),
        };
        error.0.index_out_of_range = true;
        error
    }

    pub(crate) fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.0.remedy = Some(remedy.into());
        self
    }

    /// Points at a byte of the source, unless an inner expression already did.
    pub(crate) fn at(mut self, offset: usize) -> Self {
        self.0.offset.get_or_insert(offset);
        self
    }

    pub(crate) fn within(mut self, function: &str) -> Self {
        self.0.message = format!("{function}(): {}", self.0.message);
        self
    }

    pub(crate) fn locate(mut self, source: &str) -> Self {
        self.0.line_and_column = self.0.offset.and_then(|offset| source.get(..offset)).map(|before| {
            (before.matches('\n').count() + 1, before.chars().rev().take_while(|&c| c != '\n').count() + 1)
        });
        self
    }
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        match self.line_and_column {
            Some((1, column)) => write!(f, " (column {column})")?,
            Some((line, column)) => write!(f, " (line {line}, column {column})")?,
            None => {}
        }
        self.remedy.iter().try_for_each(|remedy| write!(f, "; {remedy}"))
    }
}

/// A name or symbol from the source, made short and printable.
pub(crate) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(40).collect();
    format!("`{}{}`", shown.escape_debug(), if shown.len() < text.len() { "…" } else { "" })
}
