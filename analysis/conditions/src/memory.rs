//! The memory that values take, and a lower limit on it for callers that share memory among evaluations.

use std::cell::Cell;

use crate::limits::MAX_BUILT_BYTES;
use crate::value::Value;

/// An element of a list, or a key or a value of a map.
pub(crate) const SLOT_BYTES: usize = size_of::<Value>();
/// The allocations below include reference counts, and are rounded up to the allocator's size classes.
pub(crate) const LIST_BYTES: usize = 64;
pub(crate) const MAP_BYTES: usize = 48;
pub(crate) const STRING_BYTES: usize = 24;
pub(crate) const TIME_BYTES: usize = 96;

thread_local! {
    static LIMIT: Cell<usize> = const { Cell::new(MAX_BUILT_BYTES) };
    static WAS_EXCEEDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` with `limit` in place of [`MAX_BUILT_BYTES`]. Returns `None` if an evaluation in it needed more.
pub fn try_with_limit<T>(limit: usize, work: impl FnOnce() -> T) -> Option<T> {
    struct RestoreLimit(usize);

    impl Drop for RestoreLimit {
        fn drop(&mut self) {
            LIMIT.set(self.0);
        }
    }

    let _restore = RestoreLimit(LIMIT.replace(limit));
    WAS_EXCEEDED.set(false);
    let output = work();
    (!WAS_EXCEEDED.get()).then_some(output)
}

/// Returns the limit, if `built_bytes` exceeds it.
pub(crate) fn find_exceeded_limit(built_bytes: usize) -> Option<usize> {
    let limit = LIMIT.get();
    if built_bytes <= limit {
        return None;
    }
    WAS_EXCEEDED.set(true);
    Some(limit)
}

/// The size of an [`Input::Vector`](crate::Input::Vector) during an evaluation.
pub fn estimate_vector_bytes(length: usize) -> usize {
    LIST_BYTES + length * SLOT_BYTES
}

/// The tokens of a JSON text, counted without decoding or validating it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JsonShape {
    pub max_depth: usize,
    byte_count: usize,
    array_count: usize,
    object_count: usize,
    comma_count: usize,
    key_count: usize,
    /// Includes keys.
    string_count: usize,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl JsonShape {
    pub fn scan(text: &[u8]) -> Self {
        let mut shape = Self::default();
        shape.extend(text);
        shape
    }

    /// Continues the scan with the next bytes of the text.
    pub fn extend(&mut self, text: &[u8]) {
        self.byte_count += text.len();
        for &byte in text {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = true,
                b'"' => {
                    self.is_in_string = !self.is_in_string;
                    self.string_count += usize::from(self.is_in_string);
                }
                _ if self.is_in_string => {}
                b'[' | b'{' => {
                    self.array_count += usize::from(byte == b'[');
                    self.object_count += usize::from(byte == b'{');
                    self.depth += 1;
                    self.max_depth = self.max_depth.max(self.depth);
                }
                b']' | b'}' => self.depth = self.depth.saturating_sub(1),
                b',' => self.comma_count += 1,
                b':' => self.key_count += 1,
                _ => {}
            }
        }
    }

    /// The size of the text as an [`Input::JsonText`](crate::Input::JsonText) during an evaluation.
    pub fn estimate_value_bytes(&self) -> usize {
        self.byte_count
            + (self.count_values() + self.key_count) * SLOT_BYTES
            + self.array_count * LIST_BYTES
            + self.object_count * MAP_BYTES
            + self.string_count * STRING_BYTES
    }

    /// The size of the text as a [`serde_json::Value`], in which each object has at least one B-tree node.
    pub fn estimate_serde_value_bytes(&self) -> usize {
        const BTREE_NODE_BYTES: usize = 640;
        const MIN_VEC_BYTES: usize = 128;
        self.byte_count
            + (self.count_values() + self.key_count) * size_of::<serde_json::Value>()
            + self.array_count * MIN_VEC_BYTES
            + self.object_count * BTREE_NODE_BYTES
    }

    /// An upper bound: each value is the root, the first in its container, or follows a comma.
    fn count_values(&self) -> usize {
        1 + self.array_count + self.object_count + self.comma_count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_in_strings_is_not_structure() {
        let shape = JsonShape::scan(br#"{"a\"[{": [1, "],:\\", {}]}"#);
        assert_eq!((shape.max_depth, shape.array_count, shape.object_count), (3, 1, 2));
        assert_eq!((shape.comma_count, shape.key_count, shape.string_count), (2, 1, 2));
    }
}
