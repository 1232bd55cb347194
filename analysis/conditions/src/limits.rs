//! What one evaluation may cost. Going beyond a limit is an error.

/// Bytes in a condition.
pub const MAX_SOURCE_BYTES: usize = 64 * 1024;
/// Names, literals, operators and brackets in a condition.
pub const MAX_TOKENS: usize = 5_000;
/// Levels of brackets, calls, fields and `let` within each other. A run such as `a || b || c` is one level.
pub const MAX_NESTING: usize = 200;
/// Levels of lists and maps within each other, in `result` or in a value that a condition builds.
pub const MAX_VALUE_DEPTH: usize = 128;
/// Steps of work: about one for each operation, each element visited and each byte that a function reads.
pub const MAX_STEPS: usize = 5_000_000;
/// Elements in all the lists and maps that a condition builds, and bytes made by `repeat`. Argo's bound is the same.
pub const MAX_ELEMENTS: usize = 999_999;
/// Bytes in all the strings that a condition builds.
pub const MAX_TEXT_BYTES: usize = 16 * 1024 * 1024;
/// Bytes of memory in all the lists, maps, strings, times and regular expressions that a condition builds.
pub const MAX_BUILT_BYTES: usize = 40 * 1024 * 1024;
/// Bytes in a regular expression.
pub const MAX_REGEX_BYTES: usize = 4 * 1024;
/// Bytes that a regular expression may take once compiled.
pub const MAX_COMPILED_REGEX_BYTES: usize = 1024 * 1024;
/// Levels of groups within each other in a regular expression.
pub const MAX_REGEX_DEPTH: usize = 25;
