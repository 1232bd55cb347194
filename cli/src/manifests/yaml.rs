//! Builds one document from a parser's events, within limits.

use std::collections::HashMap;

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{
    ErrorKind, Event, Marker, Options, Parser, ScalarStyle, ScanError, Span, StrInput, StructureStyle, Tag,
};

use super::{Document, Fault, Place, Places, scalars};

const OWN_TAGS: &str = "tag:yaml.org,2002:";
const MOST_LEVELS: usize = 100;
const MOST_VALUES: usize = 1_000_000;
const MOST_MIB: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Yaml,
    Json,
}

/// What a file has grown to, with its aliases expanded.
#[derive(Clone, Copy, Default)]
pub struct Budget {
    values: usize,
    bytes: usize,
}

impl Budget {
    pub fn is_spent(self) -> bool {
        self.values > MOST_VALUES || self.bytes > MOST_MIB << 20
    }

    fn spend(&mut self, more: Self, place: Place) -> Result<(), Fault> {
        *self = Self { values: self.values + more.values, bytes: self.bytes + more.bytes };
        if self.is_spent() {
            let size = format!("{MOST_VALUES} values or {MOST_MIB} MiB");
            return Err(place.fault(format!("with its aliases expanded, the file has over {size}; split it")));
        }
        Ok(())
    }
}

struct Anchored {
    node: Document,
    size: Budget,
    levels: usize,
}

struct Builder<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    syntax: Syntax,
    lines_before: usize,
    budget: &'a mut Budget,
    anchors: HashMap<usize, Anchored>,
    /// Within `{}` or `[]`.
    is_in_flow: bool,
}

/// `None` for an empty one.
pub fn parse(text: &str, syntax: Syntax, lines_before: usize, budget: &mut Budget) -> Result<Option<Document>, Fault> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    let parser = Parser::new_from_str_with_options(text, options);
    let mut builder =
        Builder { text, parser, syntax, lines_before, budget, anchors: HashMap::new(), is_in_flow: false };
    if text.starts_with("---") {
        return Err(builder.place_at(0).fault("only a comment may follow --- on its line; move the rest to the next"));
    }
    let is_control = |c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\u{85}');
    if let Some(at) = text.find(is_control).filter(|_| syntax == Syntax::Yaml) {
        return Err(builder
            .place_at(at)
            .fault("YAML allows no control character; remove it, or save the file as UTF-8"));
    }
    let mut document = None;
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(document),
            (Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd, _) => {}
            (_, span) if document.is_some() => {
                let message = "kubectl would skip this document; put --- before it, and end lines with LF or CRLF";
                return Err(builder.place(&span.start).fault(message));
            }
            event => document = Some(builder.node(event, 0)?).filter(|it| !it.value.is_null()),
        }
    }
}

fn levels(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(levels).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(levels).max().unwrap_or(0),
        _ => 0,
    }
}

impl<'a> Builder<'a> {
    fn place(&self, marker: &Marker) -> Place {
        Place { line: self.lines_before + marker.line(), column: marker.col() + 1 }
    }

    fn place_at(&self, offset: usize) -> Place {
        let Place { line, column } = Place::after(&self.text[..offset]);
        Place { line: self.lines_before + line, column }
    }

    fn next(&mut self) -> Result<(Event<'a>, Span), Fault> {
        let end = || Ok((Event::StreamEnd, Span::default()));
        self.parser.next_event().unwrap_or_else(end).map_err(|error| self.malformed(&error))
    }

    fn malformed(&self, error: &ScanError) -> Fault {
        // Text that is copied from a web page has these, and they look like spaces.
        let mut spaces = self.text.match_indices('\u{a0}').map(|(at, _)| at);
        if let Some(at) = spaces.find(|at| self.text[..*at].trim_end_matches(' ').ends_with([':', '-', '\n'])) {
            return self.place_at(at).fault("this is a no-break space; type a plain one");
        }
        let cause = match error.kind() {
            ErrorKind::UnexpectedCharacter { .. } => "a value cannot begin with this character".into(),
            _ => error.info(),
        };
        self.place(error.marker()).fault(format!("{cause}; check the indentation, quotes and brackets up to here"))
    }

    fn node(&mut self, (event, span): (Event<'a>, Span), depth: usize) -> Result<Document, Fault> {
        let (place, before, was_in_flow) = (self.place(&span.start), *self.budget, self.is_in_flow);
        let too_deep = || place.fault(format!("this is nested more than {MOST_LEVELS} levels deep; flatten it"));
        self.budget.spend(Budget { values: 1, bytes: event.scalar().map_or(0, |(text, _)| text.len()) }, place)?;
        let (anchor, node) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let value = self.scalar(&text, style, tag.as_deref(), span).map_err(|message| place.fault(message))?;
                (anchor, Document { value, places: Places::new(place) })
            }
            Event::Alias(anchor) => {
                let Anchored { node, size, levels } =
                    self.anchors.get(&anchor).ok_or_else(|| place.fault("an anchor cannot hold its own alias"))?;
                self.budget.spend(*size, place)?;
                return if depth + levels > MOST_LEVELS { Err(too_deep()) } else { Ok(node.clone()) };
            }
            _ if depth == MOST_LEVELS => return Err(too_deep()),
            Event::SequenceStart(style, anchor, _) => {
                self.is_in_flow = style == StructureStyle::Flow;
                (anchor, self.list(place, depth + 1)?)
            }
            Event::MappingStart(style, anchor, _) => {
                self.is_in_flow = style == StructureStyle::Flow;
                (anchor, self.map(place, depth + 1)?)
            }
            _ => return Err(place.fault("a value is missing here")),
        };
        self.is_in_flow = was_in_flow;
        if anchor != 0 {
            let size = Budget { values: self.budget.values - before.values, bytes: self.budget.bytes - before.bytes };
            self.budget.spend(size, place)?;
            self.anchors.insert(anchor, Anchored { levels: levels(&node.value), node: node.clone(), size });
        }
        Ok(node)
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>, span: Span) -> Result<Value, &'static str> {
        let written = || self.text.get(span.start.byte_offset()?..span.end.byte_offset()?);
        let escapes_a_slash = || written().is_some_and(|it| it.replace(r"\\", "").contains(r"\/"));
        match (style, tag) {
            // YAML 1.2 allows these two, and kubectl does not.
            (ScalarStyle::DoubleQuoted, _) if self.syntax == Syntax::Yaml && escapes_a_slash() => {
                Err(r"kubectl knows no escape \/; write / alone, or use single quotes")
            }
            (ScalarStyle::Plain, _) if self.is_in_flow && text.contains('?') => {
                Err("kubectl ends a value at ? inside brackets; put it in quotes")
            }
            (_, Some(tag)) => scalars::tagged(&tag.suffix_in_namespace(OWN_TAGS).unwrap_or_default(), text),
            (ScalarStyle::Plain, None) => scalars::plain(text),
            _ => Ok(text.into()),
        }
    }

    fn list(&mut self, place: Place, depth: usize) -> Result<Document, Fault> {
        let (mut items, mut places) = (Vec::new(), Places::new(place));
        loop {
            let item = match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Document { value: items.into(), places }),
                event => self.node(event, depth)?,
            };
            places.children.insert(items.len().to_string(), item.places);
            items.push(item.value);
        }
    }

    fn map(&mut self, place: Place, depth: usize) -> Result<Document, Fault> {
        let (mut fields, mut places, mut written) = (Map::new(), Places::new(place), HashMap::new());
        loop {
            let event = self.next()?;
            let (at, merges) = (self.place(&event.1.start), event.0.scalar() == Some(("<<", ScalarStyle::Plain)));
            let key = match event {
                (Event::MappingEnd, _) => return Ok(Document { value: fields.into(), places }),
                event => self.node(event, depth)?.value,
            };
            let key = match key {
                Value::String(text) => text,
                Value::Bool(_) | Value::Number(_) => key.to_string(),
                _ => return Err(at.fault("a key must be a word; put a value that begins with {{ in quotes")),
            };
            let event = self.next()?;
            let mut field = self.node(event, depth)?;
            if merges {
                merge(field, &mut fields, &mut places).ok_or_else(|| at.fault("<< takes a map, or a list of maps"))?;
                continue;
            }
            if let Some(line) = written.insert(key.clone(), at.line) {
                let message = format!("the key {key:.100} is also on line {line}, whose value is lost; remove one");
                places.repeats.push(at.fault(message));
            }
            field.places.own = at;
            places.children.insert(key.clone(), field.places);
            fields.insert(key, field.value);
        }
    }
}

/// As in kubectl, it overrides the keys that stand before it. Of a list, the first map wins.
fn merge(
    Document { value, places: mut from }: Document,
    fields: &mut Map<String, Value>,
    places: &mut Places,
) -> Option<()> {
    match value {
        Value::Object(more) => {
            fields.extend(more);
            places.children.extend(from.children);
            places.repeats.extend(from.repeats);
            Some(())
        }
        Value::Array(maps) => maps.into_iter().enumerate().rev().try_for_each(|(at, value)| {
            let map = value.is_object().then(|| Document { value, places: from.take(&at.to_string()) })?;
            merge(map, fields, places)
        }),
        _ => None,
    }
}
