//! The manual, read as a user would: its links lead somewhere, its manifests are valid and its commands work.

mod commands;
mod links;
mod manifests;

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TextMergeStream};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

struct Page {
    /// From the root, such as `docs/cli.md`.
    name: String,
    text: String,
}

impl Page {
    fn read(name: &str) -> Self {
        Self { name: name.into(), text: fs::read_to_string(Path::new(ROOT).join(name)).unwrap() }
    }

    fn all() -> Vec<Self> {
        let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
        let docs = docs.map(|file| format!("docs/{}", file.unwrap().file_name().display()));
        let others = ["README.md", "CONTRIBUTING.md", "SECURITY.md", "examples/README.md"].map(String::from);
        let mut names: Vec<_> = docs.filter(|name| name.ends_with(".md")).chain(others).collect();
        names.sort();
        names.iter().map(|name| Self::read(name)).collect()
    }

    fn path(&self) -> PathBuf {
        Path::new(ROOT).join(&self.name)
    }

    fn events(&self) -> impl Iterator<Item = Event<'_>> {
        TextMergeStream::new(Parser::new_ext(&self.text, Options::ENABLE_TABLES))
    }

    /// The code blocks in one language.
    fn blocks(&self, language: &str) -> Vec<String> {
        let events: Vec<_> = self.events().collect();
        let blocks = events.windows(2).filter_map(|pair| match pair {
            [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(named))), Event::Text(code)] if **named == *language => {
                Some(code.to_string())
            }
            _ => None,
        });
        blocks.collect()
    }
}
