//! Limits on the text that reaches a run's status.

/// The most bytes kept of a message, a value or a list of warnings.
pub(crate) const MAX_TEXT: usize = 1024;
/// The most bytes kept of a resolved query.
pub(crate) const MAX_QUERY: usize = 4096;
/// Stands where text was cut.
pub(crate) const ELLIPSIS: &str = "…";

/// At most `limit` bytes of `text`, with nothing in them that a terminal would act on.
pub(crate) fn bounded(text: &str, limit: usize) -> String {
    let kept = &text[..text.floor_char_boundary(limit)];
    let mut shown = printable(kept);
    if kept.len() < text.len() {
        shown.push_str(ELLIPSIS);
    }
    shown
}

/// A name or value short enough to quote inside a message.
pub(crate) fn excerpt(text: &str) -> String {
    bounded(text, 256)
}

/// Omits the value that the decoder quotes for a type mismatch: the reply may be from a server of another protocol.
pub(crate) fn describe_json_error(error: &serde_json::Error) -> String {
    let text = error.to_string();
    if !error.is_data() || text.starts_with("missing field") {
        return text;
    }
    format!("unexpected value at line {} column {}", error.line(), error.column())
}

pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_between_characters_and_drops_control_codes() {
        assert_eq!(bounded("abc", 3), "abc");
        assert_eq!(bounded("aé", 2), "a…");
        assert_eq!(bounded("a\x1b[2J\u{9b}\r\n\tb", 99), "a [2J  \n\tb");
    }
}
