//! Labels, annotations and selectors, in a tenth of the space that a small `BTreeMap` takes.

use serde::{Serialize, Serializer};

/// Sorted by key.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pairs(Box<[(Box<str>, Box<str>)]>);

impl Pairs {
    pub fn get(&self, key: &str) -> Option<&str> {
        let position = self.0.binary_search_by_key(&key, |(key, _)| key).ok()?;
        Some(&self.0[position].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }
}

impl<'a> FromIterator<(&'a String, &'a String)> for Pairs {
    fn from_iter<I: IntoIterator<Item = (&'a String, &'a String)>>(pairs: I) -> Self {
        let mut pairs: Box<[_]> = pairs.into_iter().map(|(key, value)| ((**key).into(), (**value).into())).collect();
        pairs.sort();
        Self(pairs)
    }
}

impl Serialize for Pairs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
