//! One Go template, parsed.

use gotmpl::parse::Parser;
use gotmpl::{TemplateError, Value};

use super::budget::Output;
use super::{functions, tree};

const LONGEST_SOURCE_KIB: usize = 64;
/// gotmpl limits every other kind of nesting.
const MOST_ELSE_IFS: usize = 100;
/// No `define` can have this name by accident.
const MAIN: &str = "\0";

pub struct Text {
    source: String,
    /// Absent if it is empty.
    engine: Option<Box<gotmpl::Template>>,
}

impl Text {
    pub fn parse(source: &str) -> Result<Self, String> {
        if source.len() > LONGEST_SOURCE_KIB << 10 {
            return Err(format!("it is longer than {LONGEST_SOURCE_KIB} KiB; shorten it"));
        }
        let is_chained = |after: &&str| ["if", "with"].iter().any(|word| after.trim_start().starts_with(word));
        if source.split("else").skip(1).filter(is_chained).count() > MOST_ELSE_IFS {
            return Err(format!("it has more than {MOST_ELSE_IFS} of else if; look the value up in a dict"));
        }
        if source.is_empty() {
            return Ok(Self { source: String::new(), engine: None });
        }
        let parsed = Parser::new(source, "{{", "}}").and_then(Parser::parse);
        let (main, defined) = parsed.map_err(|error| match error {
            TemplateError::Parse { line, message, .. } | TemplateError::Lex { line, message, .. } => {
                format!("line {}: {}", line.max(1), message[..message.floor_char_boundary(200)].escape_debug())
            }
            other => other.to_string(),
        })?;
        let mut engine = functions::engine();
        for (name, mut body) in defined.into_iter().map(|it| (it.name, it.body)).chain([(MAIN.into(), main)]) {
            tree::prepare(&mut body)?;
            engine = engine.add_parse_tree(&name, body);
        }
        Ok(Self { source: source.into(), engine: Some(Box::new(engine)) })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The error may quote the data.
    pub fn render(&self, data: &Value) -> Result<String, String> {
        let mut output = Output::default();
        match self.engine.iter().try_for_each(|engine| engine.execute_template_fmt(&mut output, MAIN, data)) {
            Ok(()) => Ok(output.0),
            Err(TemplateError::Write) => Err(Output::too_large()),
            Err(TemplateError::Exec(message)) => Err(message),
            Err(other) => Err(other.to_string()),
        }
    }
}
