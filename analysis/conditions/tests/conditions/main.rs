//! Tests of the public API.

mod answers;
mod limits;
mod messages;
mod properties;
mod times;

use jiff::Timestamp;

const NOW: Timestamp = Timestamp::constant(1_782_000_000, 0);
const LANGUAGE: &str = include_str!("../data/language.txt");
