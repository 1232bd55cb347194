//! Matches the patterns of `dryRun` and `measurementRetention` against metric names, with all work counted.

use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::syntax;

use super::budget::{Exhausted, ValidationBudget};

const MAX_COMPILED_BYTES: usize = 64 << 10;

/// In steps. Compiling a counted repetition may fill `MAX_COMPILED_BYTES` from a few bytes of pattern.
const PATTERN_COST: usize = 5_000;
const PATTERN_BYTE_COST: usize = 100;
const REPETITION_COST: usize = 50_000;
/// Computing a transition of the DFA visits each state of the NFA at most once.
const NFA_STATE_COST: usize = 4;

pub(super) enum PatternError {
    Malformed,
    Exhausted,
}

impl From<Exhausted> for PatternError {
    fn from(_: Exhausted) -> Self {
        Self::Exhausted
    }
}

/// The indexes of the `names` in which `pattern` occurs.
pub(super) fn find_matches<'a>(
    pattern: &str,
    names: impl Iterator<Item = &'a str>,
    budget: &mut ValidationBudget,
) -> Result<Vec<usize>, PatternError> {
    let is_literal = !pattern.contains(|character| r"\.+*?()|[]{}^$".contains(character));
    let mut matcher = if is_literal { None } else { Some(Matcher::compile(pattern, budget)?) };
    let mut indexes = Vec::new();
    for (index, name) in names.enumerate() {
        budget.spend(1 + name.len())?;
        let is_match = match &mut matcher {
            Some(matcher) => matcher.is_match(name, budget)?,
            None => name.contains(pattern),
        };
        if is_match {
            indexes.push(index);
        }
    }
    Ok(indexes)
}

/// A lazy DFA, driven byte by byte, since the `regex` crate cannot bound the time of a search.
struct Matcher {
    dfa: DFA,
    cache: Cache,
}

impl Matcher {
    fn compile(pattern: &str, budget: &mut ValidationBudget) -> Result<Self, PatternError> {
        // Go has neither flag. They could turn on Unicode classes, whose case folding takes milliseconds each.
        let has_foreign_flag = pattern
            .split("(?")
            .skip(1)
            .any(|rest| rest.chars().take_while(char::is_ascii_alphabetic).any(|flag| matches!(flag, 'u' | 'x')));
        if has_foreign_flag {
            return Err(PatternError::Malformed);
        }
        let repetition_cost = if pattern.contains('{') { REPETITION_COST } else { 0 };
        budget.spend(PATTERN_COST + pattern.len() * PATTERN_BYTE_COST + repetition_cost)?;
        let nfa_config = thompson::Config::new().utf8(false).which_captures(WhichCaptures::None);
        let dfa = DFA::builder()
            // Go's character classes are ASCII.
            .syntax(syntax::Config::new().unicode(false).utf8(false))
            .thompson(nfa_config.nfa_size_limit(Some(MAX_COMPILED_BYTES)))
            .build(pattern)
            .map_err(|_| PatternError::Malformed)?;
        Ok(Self { cache: dfa.create_cache(), dfa })
    }

    fn is_match(&mut self, name: &str, budget: &mut ValidationBudget) -> Result<bool, Exhausted> {
        let Self { dfa, cache } = self;
        let transition_cost = dfa.get_nfa().states().len() * NFA_STATE_COST;
        // None of these calls fails for a DFA that has no quit bytes and may clear its cache.
        let mut state = dfa.start_state_forward(cache, &Input::new(name)).map_err(|_| Exhausted)?;
        for byte in name.bytes() {
            if state.is_tagged() {
                return Ok(state.is_match());
            }
            if dfa.next_state_untagged(cache, state, byte).is_unknown() {
                budget.spend(transition_cost)?;
            }
            state = dfa.next_state(cache, state, byte).map_err(|_| Exhausted)?;
        }
        Ok(state.is_match() || dfa.next_eoi_state(cache, state).map_err(|_| Exhausted)?.is_match())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_the_regex_crate() {
        let names = ["", "a", "error-rate", "Error-Rate", "p99-latency", "rate", "é"];
        for pattern in
            ["", "rate", ".*", "^$", "^rate$", "rate$", r"^p\d{2}-", "(?i)^error", r"\brate", "a|é", "[^a-z]$", "^a?"]
        {
            let regex = regex::bytes::RegexBuilder::new(pattern).unicode(false).build().unwrap();
            let expected: Vec<_> = (0..names.len()).filter(|&index| regex.is_match(names[index].as_bytes())).collect();
            let found = find_matches(pattern, names.into_iter(), &mut ValidationBudget::default());
            assert_eq!(found.ok(), Some(expected), "{pattern}");
        }
    }
}
