//! libFuzzer's entry. `scripts/fuzz` builds and runs it.

#![no_main]

use std::sync::LazyLock;

use serin_fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("SERIN_FUZZ_TARGET").unwrap_or_default();
    TARGETS.into_iter().find(|(name, _)| *name == wanted).expect("SERIN_FUZZ_TARGET names a folder of fuzz/seeds").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    TARGET(&String::from_utf8_lossy(input));
});
