//! Seeded random input.

use fastrand::Rng;
use serde_json::json;
use serin_conditions::{Guards, Input, check_syntax, evaluate, evaluate_time};

use crate::{LANGUAGE, NOW};

const FRAGMENTS: &str = "( ) [ ] { } , ; : ? ?. ?? . .. # #acc ! - + * % ** | \" ' ` \\ / /* = < é 💥 \
    \0 \n \u{1b} \u{202e} 0 -1 1e308 9223372036854775807 (-9223372036854775807-1) (0/0) nil result $env \
    \"\" [] {} b\"\\xff\" \"é\"[1:] now() \
    duration(\"-2562047h\") date(\"0000-01-01\") default(0,nil) .000 _2 MST";

/// A recorded condition with a few pieces replaced, which gets further into the evaluator than noise does.
fn mutant(rng: &mut Rng, conditions: &[&str], fragments: &[&str]) -> String {
    let original = conditions[rng.usize(..conditions.len())];
    let mut pieces: Vec<&str> = Vec::new();
    for piece in original.split_inclusive(|c: char| !c.is_alphanumeric()) {
        let (word, mark) = piece.split_at(piece.floor_char_boundary(piece.len() - 1));
        pieces.extend([word, mark]);
    }
    for _ in 0..rng.usize(1..=2) {
        let place = rng.usize(..pieces.len());
        pieces[place] =
            if rng.bool() { fragments[rng.usize(..fragments.len())] } else { pieces[rng.usize(..pieces.len())] };
    }
    pieces.concat()
}

#[test]
fn any_condition_gives_an_answer_or_one_printable_line() {
    let mut rng = Rng::with_seed(1);
    let recorded = LANGUAGE.lines().filter_map(|line| line.split_once(' ')).map(|(_, condition)| condition);
    let conditions: Vec<&str> =
        recorded.filter(|condition| !condition.contains("999") && !condition.contains("00000")).collect();
    let fragments: Vec<&str> = FRAGMENTS.split(' ').collect();
    let (null, object) = (json!(null), json!({"a": 1, "s": "é", "l": [1, [2]], "n": null}));
    let results = [Input::Json(&null), Input::Json(&object), Input::Vector(&[f64::NAN, 1.0]), Input::Scalar(-0.0)];
    let mut answered = 0;
    for _ in 0..20_000 {
        let condition = mutant(&mut rng, &conditions, &fragments);
        let outcome = evaluate(&condition, results[rng.usize(..results.len())], NOW);
        if let Err(refusal) = check_syntax(&condition) {
            assert_eq!(outcome, Err(refusal.clone()), "{condition}");
            assert_eq!(evaluate_time(&condition, NOW), Err(refusal), "{condition}");
        }
        if Guards::find([condition.as_str()]) != Guards::default() {
            assert_eq!(check_syntax(&condition), Ok(()), "{condition}");
        }
        match outcome {
            Ok(_) => answered += 1,
            Err(error) => assert!(!error.to_string().contains(char::is_control), "{condition}: {error}"),
        }
    }
    assert!(answered > 1000, "only {answered} conditions had an answer");
}

#[test]
fn any_float_survives_printing_and_parsing() {
    let mut rng = Rng::with_seed(2);
    for number in (0..2_000).map(|_| f64::from_bits(rng.u64(..))).filter(|number| number.is_finite()) {
        let condition = format!("float(string(result)) == result && fromJSON(toJSON(result)) == {number:e}");
        assert_eq!(evaluate(&condition, Input::Scalar(number), NOW), Ok(true), "{condition}");
    }
}

#[test]
fn any_duration_survives_printing_and_parsing() {
    let mut rng = Rng::with_seed(3);
    for nanos in (0..2_000).map(|_| rng.i64(..) >> rng.u32(..64)) {
        let condition = format!("duration(string(duration('{nanos}ns'))).Nanoseconds() == {nanos}");
        assert_eq!(evaluate(&condition, Input::Scalar(0.0), NOW), Ok(true), "{condition}");
    }
}
