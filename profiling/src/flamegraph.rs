//! Draws a saved profile, CPU or heap.

use std::{
    collections::HashMap,
    io::{self, Read},
};

use flate2::read::GzDecoder;
use pprof::{
    flamegraph::{Options, from_lines},
    protos::{Message, Profile},
};

use crate::store::Saved;

const MAX_UNPACKED_BYTES: u64 = 64 << 20;

/// An SVG, or `None` if the profile has no samples.
pub(crate) fn draw(saved: &Saved) -> io::Result<Option<Vec<u8>>> {
    let mut unpacked = Vec::new();
    GzDecoder::new(&saved.profile[..]).take(MAX_UNPACKED_BYTES).read_to_end(&mut unpacked)?;
    let profile = Profile::decode(&unpacked[..]).map_err(io::Error::other)?;
    let stacks = folded_stacks(&profile);
    if stacks.is_empty() {
        return Ok(None);
    }
    let mut options = Options::default();
    options.title = saved.name.to_string();
    let is_bytes = profile.sample_type.first().is_some_and(|first| text(&profile, first.unit) == "bytes");
    options.count_name = if is_bytes { "bytes" } else { "samples" }.into();
    let mut svg = Vec::new();
    from_lines(&mut options, stacks.iter().map(String::as_str), &mut svg).map_err(io::Error::other)?;
    Ok(Some(svg))
}

/// Lines such as `outer;inner 3`.
fn folded_stacks(profile: &Profile) -> Vec<String> {
    // A semicolon, as in `[u8; 4]`, would split a name in two.
    let functions: HashMap<_, _> =
        profile.function.iter().map(|found| (found.id, text(profile, found.name).replace(';', ","))).collect();
    let locations: HashMap<_, _> = profile.location.iter().map(|found| (found.id, &found.line)).collect();
    let stacks = profile.sample.iter().filter_map(|sample| {
        let weight = sample.value.first().filter(|weight| **weight > 0)?;
        let lines = sample.location_id.iter().filter_map(|id| locations.get(id).copied()).flatten();
        let names: Vec<_> =
            lines.filter_map(|line| functions.get(&line.function_id)).map(String::as_str).rev().collect();
        Some(format!("{} {weight}", if names.is_empty() { "[unknown]".into() } else { names.join(";") }))
    });
    stacks.collect()
}

fn text(profile: &Profile, index: i64) -> &str {
    usize::try_from(index).ok().and_then(|index| profile.string_table.get(index)).map_or("", String::as_str)
}

#[cfg(test)]
mod tests {
    use pprof::protos::{Function, Line, Location, Sample};

    use super::*;

    #[test]
    fn stacks_run_from_the_root_through_inlined_calls() {
        let location = |id, functions: &[u64]| {
            let line = functions.iter().map(|&function_id| Line { function_id, ..Default::default() }).collect();
            Location { id, line, ..Default::default() }
        };
        let sample = |location_id, weight| Sample { location_id, value: vec![weight], ..Default::default() };
        let profile = Profile {
            string_table: ["", "main", "plan", "<[u8; 4]>::eq"].map(Into::into).into(),
            function: (1..=3).map(|id| Function { id, name: id as i64, ..Default::default() }).collect(),
            location: vec![location(1, &[1]), location(2, &[3, 2])],
            sample: vec![sample(vec![2, 1], 7), sample(vec![9], 2), sample(vec![1], 0)],
            ..Default::default()
        };
        assert_eq!(folded_stacks(&profile), ["main;plan;<[u8, 4]>::eq 7", "[unknown] 2"]);
    }
}
