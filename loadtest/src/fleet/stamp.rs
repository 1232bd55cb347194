//! Copies a member's stored objects under new names.
//!
//! Protobuf puts a length before each text, so a text can be overwritten in place by another as long, and nothing
//! need be decoded.

use anyhow::{Result, ensure};
use regex::bytes::Regex;
use serin_lab::Record;

const UID: &str = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";

/// Where the words and uids are in some bytes.
struct Stencil {
    bytes: Vec<u8>,
    /// An offset, with the index of its word or `None` for a uid.
    holes: Vec<(usize, Option<usize>)>,
}

impl Stencil {
    fn new(bytes: Vec<u8>, pattern: &Regex, words: &[String]) -> Self {
        let index = |found: &[u8]| words.iter().position(|word| word.as_bytes() == found);
        let holes = pattern.find_iter(&bytes).map(|found| (found.start(), index(found.as_bytes()))).collect();
        Self { bytes, holes }
    }

    fn fill(&self, words: &[String], uid_prefix: &str) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for &(offset, word) in &self.holes {
            let text = word.map_or(uid_prefix, |word| &words[word]);
            bytes[offset..offset + text.len()].copy_from_slice(text.as_bytes());
        }
        bytes
    }
}

pub struct Stamp {
    lengths: Vec<usize>,
    keys_and_values: Vec<(Stencil, Stencil)>,
}

impl Stamp {
    /// `words` are the texts that differ between copies.
    pub fn new(records: Vec<Record>, words: &[String]) -> Result<Self> {
        let choices: Vec<_> = words.iter().map(|word| regex::escape(word)).collect();
        let pattern = Regex::new(&format!("{UID}|{}", choices.join("|")))?;
        let stencil = |bytes| Stencil::new(bytes, &pattern, words);
        let keys_and_values = records.into_iter().map(|record| (stencil(record.key.into()), stencil(record.value)));
        Ok(Self { lengths: words.iter().map(String::len).collect(), keys_and_values: keys_and_values.collect() })
    }

    /// Each uid starts with `number`, so owner references still hold within the copy.
    pub fn copy(&self, number: usize, words: &[String]) -> Result<Vec<Record>> {
        ensure!(words.iter().map(String::len).eq(self.lengths.iter().copied()), "{words:?} do not fit the prototype");
        let uid_prefix = format!("{:08x}", u32::try_from(number)?);
        let copy = |(key, value): &(Stencil, Stencil)| {
            Ok(Record { key: String::from_utf8(key.fill(words, &uid_prefix))?, value: value.fill(words, &uid_prefix) })
        };
        self.keys_and_values.iter().map(copy).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_has_new_words_and_uids_among_the_same_bytes() {
        let record = |name: &str, uid: &str| Record {
            key: format!("/pods/{name}"),
            value: [b"\xff\x03", name.as_bytes(), b"$", uid.as_bytes(), b"-1111-2222-3333-444444444444\x00"].concat(),
        };
        let stamp = Stamp::new(vec![record("a.1", "deadbeef")], &["a.1".into()]).unwrap();
        assert_eq!(stamp.copy(255, &["b.2".into()]).unwrap(), [record("b.2", "000000ff")]);
        assert!(stamp.copy(1, &["longer".into()]).is_err());
    }
}
