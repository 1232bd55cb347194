//! Every target on its seeds, and on seeded mutants of them.

use std::panic::catch_unwind;

use fastrand::Rng;
use serin_fuzz::TARGETS;

const ODD_WORDS: &str = "|0|-1|-0|.|1.5|1e9|1e999|2147483647|-2147483648|9223372036854775807|99999999999999999999|\
    null|true|[]|{}|\"\"|NaN|é|💥|\\u0000|\\n|{{|}}|%|Ki|h|s|,|=|*|(|9999-12-31T23:59:59Z";

fn mutant(seed: &str, random: &mut Rng) -> String {
    let mut pieces: Vec<&str> = Vec::new();
    for piece in seed.split_inclusive(|c: char| !c.is_alphanumeric()) {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
        pieces.extend([word, &piece[word.len()..]].into_iter().filter(|part| !part.is_empty()));
    }
    let words: Vec<_> = (0..pieces.len()).filter(|at| pieces[*at].starts_with(char::is_alphanumeric)).collect();
    let odd_words: Vec<_> = ODD_WORDS.split('|').collect();
    for _ in 0..random.usize(1..=3) {
        // Changing a word seldom breaks the syntax, and so gets further.
        let at = if random.u8(..4) == 0 { random.usize(..pieces.len()) } else { words[random.usize(..words.len())] };
        let source = if random.bool() { &odd_words } else { &pieces };
        pieces[at] = source[random.usize(..source.len())];
    }
    pieces.concat()
}

#[test]
fn no_mutant_breaks_a_property_and_each_target_accepts_some_and_refuses_some() {
    for (name, target) in TARGETS {
        let folder = std::fs::read_dir(format!("{}/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let mut seeds: Vec<_> = folder.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        seeds.sort();
        let run = |input: &str| catch_unwind(|| target(input)).unwrap_or_else(|_| panic!("{name} fails on {input:?}"));
        assert!(seeds.iter().filter(|seed| run(seed)).count() > 0, "{name} refuses every seed");
        let random = &mut Rng::with_seed(1);
        let accepted = seeds.iter().cycle().take(3000).filter(|seed| run(&mutant(seed, random))).count();
        assert!((30..2970).contains(&accepted), "{name} accepts {accepted} of 3000");
    }
}
