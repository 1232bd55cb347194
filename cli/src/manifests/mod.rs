//! Reads users' YAML and JSON files as kubectl does. No message quotes a value, since a file may hold secrets.

mod places;
mod scalars;
#[cfg(test)]
mod tests;
mod yaml;

use std::fs::File;
use std::io::{Read, stdin};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::IgnoredAny;
use serde_json::Value;

pub use self::places::{Fault, Place, Places};
use self::yaml::{Budget, Syntax};

const MAX_MIB: u64 = 16;

/// The text of a file.
pub struct Source {
    pub name: String,
    pub text: String,
    /// The first bytes that are not text, which kubectl replaces with U+FFFD.
    pub garbled: Option<Fault>,
}

#[derive(Clone)]
pub struct Document {
    pub value: Value,
    pub places: Places,
}

impl Source {
    /// `-` is standard input.
    pub fn open(file: &Path) -> Result<Self> {
        let (name, mut bytes) = (file.display().to_string(), Vec::new());
        let unreadable = || format!("cannot read {name}");
        let source: Box<dyn Read> =
            if file == "-" { Box::new(stdin()) } else { Box::new(File::open(file).with_context(unreadable)?) };
        source.take((MAX_MIB << 20) + 1).read_to_end(&mut bytes).with_context(unreadable)?;
        ensure!(bytes.len() as u64 <= MAX_MIB << 20, "{name} is larger than {MAX_MIB} MiB; split it");
        Ok(Self::new(name, &bytes))
    }

    /// UTF-8, unless a byte order mark says UTF-16.
    pub fn new(name: String, bytes: &[u8]) -> Self {
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(bytes);
        let first = text.find(char::REPLACEMENT_CHARACTER).filter(|_| is_garbled);
        let garbled = first.map(|at| Place::after(&text[..at]).fault("this is not UTF-8; save the file as UTF-8"));
        Self { name, text: text.into_owned(), garbled }
    }

    /// Those that are not empty. A fault in one does not hide the next.
    pub fn documents(&self) -> Vec<Result<Document, Fault>> {
        let (mut documents, mut budget, mut lines, mut counted) = (Vec::new(), Budget::default(), 0, 0);
        for (start, text) in sections(&self.text) {
            let pieces = json_values(text).map_or((Syntax::Yaml, vec![(0, text)]), |values| (Syntax::Json, values));
            for (offset, piece) in pieces.1.into_iter().filter(|_| !text.trim().is_empty()) {
                lines += self.text[counted..start + offset].matches('\n').count();
                counted = start + offset;
                documents.extend(yaml::parse(piece, pieces.0, lines, &mut budget).transpose());
                if budget.is_spent() {
                    return documents;
                }
            }
        }
        documents
    }
}

/// The text between lines of `---`, each with its offset. As in kubectl, they are found before anything is parsed.
fn sections(text: &str) -> Vec<(usize, &str)> {
    let (mut sections, mut start, mut end) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        if let Some(rest) = line.strip_prefix("---").map(str::trim) {
            sections.push((start, &text[start..end]));
            // One with more on its line stays in the section, to be refused there.
            start = if rest.is_empty() || rest.starts_with('#') { end + line.len() } else { end };
        }
        end += line.len();
    }
    sections.push((start, &text[start..]));
    sections
}

/// JSON objects may follow each other with nothing between them.
fn json_values(text: &str) -> Option<Vec<(usize, &str)>> {
    let (mut values, mut start) = (Vec::new(), 0);
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    while let Some(value) = stream.next() {
        value.ok().filter(|_| text[start..].trim_start().starts_with(['{', '[']))?;
        values.push((start, &text[start..stream.byte_offset()]));
        start = stream.byte_offset();
    }
    Some(values)
}

impl Document {
    /// The entries of a `List`, or else the document itself.
    pub fn objects(mut self) -> Vec<Self> {
        let Some(items) = take_items(&mut self.value) else { return vec![self] };
        let mut places = self.places.take("items");
        let entry = |(at, value): (usize, Value)| Self { value, places: places.take(&at.to_string()) };
        items.into_iter().enumerate().map(entry).flat_map(Self::objects).collect()
    }
}

/// The entries of a `RolloutList` need not say what they are.
fn take_items(list: &mut Value) -> Option<Vec<Value>> {
    let kind = list["kind"].as_str()?.strip_suffix("List")?.to_owned();
    let mut items = match list.get_mut("items")? {
        Value::Array(items) => std::mem::take(items),
        Value::Null => Vec::new(),
        _ => return None,
    };
    let entries = items.iter_mut().filter_map(Value::as_object_mut).filter(|_| !kind.is_empty());
    for entry in entries.filter(|entry| !entry.contains_key("kind") && !entry.contains_key("apiVersion")) {
        entry.extend([("kind".into(), kind.as_str().into()), ("apiVersion".into(), list["apiVersion"].clone())]);
    }
    Some(items)
}

/// The documents that are not empty. `-` is standard input. A key that is given twice is an error.
pub fn read(file: &Path) -> Result<Vec<Value>> {
    let source = Source::open(file)?;
    let whole = |document: Result<Document, Fault>| {
        document.and_then(|it| it.places.repeats().into_iter().next().map_or(Ok(it.value), Err))
    };
    let documents = source.garbled.clone().map_or_else(|| source.documents().into_iter().map(whole).collect(), Err);
    documents.map_err(|Fault { place: Place { line, column }, message }| {
        anyhow!("{} is not valid YAML at line {line}, column {column}: {message}", source.name)
    })
}

/// As [`read`], with each list or `List` taken apart.
pub fn objects(file: &Path) -> Result<Vec<Value>> {
    Ok(read(file)?.into_iter().flat_map(items).collect())
}

fn items(mut document: Value) -> Vec<Value> {
    take_items(&mut document).unwrap_or_else(|| match document {
        Value::Array(items) => items,
        one => vec![one],
    })
}
