//! Costly conditions are refused, and deep ones fit a small stack.

use serde_json::{Value as Json, json};
use serin_conditions::limits::*;
use serin_conditions::{Input, evaluate};

use crate::NOW;

fn on_small_stack(condition: &str, result: &Json) -> Result<bool, String> {
    std::thread::scope(|scope| {
        let run = || evaluate(condition, Input::Json(result), NOW).map_err(|error| error.to_string());
        let thread = std::thread::Builder::new().stack_size(2 << 20).spawn_scoped(scope, run).expect("a thread");
        thread.join().expect("no panic")
    })
}

#[track_caller]
fn assert_refused(condition: &str, limit: usize) {
    let message = on_small_stack(condition, &json!([1])).expect_err(condition);
    assert!(message.contains(&format!("limit of {limit} ")), "{condition:.80}: {message}");
}

fn nested(open: &str, core: &str, close: &str, levels: usize) -> String {
    format!("{}{core}{}", open.repeat(levels), close.repeat(levels))
}

/// The most recursion that the bottom of a deep condition can add.
const DEEP_VALUE: &str = "toJSON(reduce(1..127, [#acc], [])) != string(reduce(1..127, {{a: #acc}}, {}))";

#[test]
fn nesting_is_evaluated_up_to_the_limit_and_refused_beyond() {
    let deep_pattern = format!("'a' matches '{}'", nested("(", "a", ")+", 25));
    for (open, close) in [
        ("(", ")"),
        ("!", ""),
        ("isNil(", ")"),
        ("string(", ")"),
        ("all(result, ", ")"),
        ("map(result, {", "; 1})"),
        ("sortBy(result, ", ")"),
        ("groupBy(result, ", " == nil)"),
        ("reduce(result, ", ", 0)"),
        ("{a: ", "}.a"),
        ("[", "][0]"),
        ("true ? ", " : false"),
        ("if true {", "} else {false}"),
        ("result[0] > 0 && (", ")"),
        ("$env.isNil(", ")"),
    ] {
        for core in [DEEP_VALUE, &deep_pattern] {
            let condition = |levels| format!("({}) != nil", nested(open, &format!("({core})"), close, levels));
            let deepest = (0..=MAX_NESTING).rev().find(|&n| serin_conditions::check_syntax(&condition(n)).is_ok());
            let deepest = deepest.unwrap();
            assert!(deepest >= MAX_NESTING / 2 - 10, "{open}: {deepest}");
            assert_eq!(on_small_stack(&condition(deepest), &json!([1])), Ok(true), "{open}");
            assert_refused(&condition(deepest + 1), MAX_NESTING);
        }
    }
}

#[test]
fn long_runs_of_operators_need_no_stack() {
    let result = json!(1);
    assert_eq!(on_small_stack(&format!("{}result == 2001", "result + ".repeat(2000)), &result), Ok(true));
    assert_eq!(on_small_stack(&format!("{}result > 0", "result < 0 || ".repeat(1200)), &result), Ok(true));
    assert_eq!(on_small_stack(&format!("{}1", "result <= ".repeat(2000)), &result), Ok(true));
}

#[test]
fn other_long_chains_are_refused() {
    assert_refused(&format!("result{}", "[0]".repeat(1000)), MAX_NESTING);
    assert_refused(&format!("result{}", " | reverse()".repeat(1000)), MAX_NESTING);
    assert_refused(&format!("true{}", " not in result".repeat(1000)), MAX_NESTING);
    assert_refused(&"2 ** ".repeat(1000), MAX_NESTING);
    assert_refused(&(0..900).map(|n| format!("let v{n} = 1; ")).collect::<String>(), MAX_NESTING);
}

#[test]
fn long_sources_are_refused() {
    assert_refused(&format!("true{}", " ".repeat(MAX_SOURCE_BYTES)), MAX_SOURCE_BYTES);
    assert_refused(&"1;".repeat(MAX_TOKENS), MAX_TOKENS);
}

#[test]
fn deep_values_are_refused() {
    assert_refused("reduce(1..100000, [#acc], 0) != nil", MAX_VALUE_DEPTH);
    assert_refused("reduce(1..100000, {{a: #acc}}, 0) != nil", MAX_VALUE_DEPTH);
    let deep = |levels| (0..levels).fold(json!(1), |inner, _| Json::Array(vec![inner]));
    assert_eq!(on_small_stack("flatten(result) == [1]", &deep(MAX_VALUE_DEPTH)), Ok(true));
    assert!(on_small_stack("true", &deep(MAX_VALUE_DEPTH + 1)).unwrap_err().contains("levels of lists"));
    assert!(on_small_stack("fromJSON(repeat('[', 100000))", &json!(1)).unwrap_err().contains("recursion limit"));
}

#[test]
fn building_too_much_is_refused() {
    assert_refused("len(1..9223372036854775807) > 0", MAX_ELEMENTS);
    assert_refused("repeat(repeat('a', 1000), 1000000) != ''", MAX_ELEMENTS);
    assert_refused("reduce(1..64, concat(#acc, #acc), [1]) != nil", MAX_ELEMENTS);
    assert_refused("reduce(1..64, #acc + #acc, 'a') != ''", MAX_TEXT_BYTES);
    assert_refused("let s = repeat('a', 10000); replace(s, '', s) != ''", MAX_TEXT_BYTES);
    assert_refused("let s = repeat('a', 10000); join(split(s, ''), s) != ''", MAX_TEXT_BYTES);
}

#[test]
fn working_too_long_is_refused() {
    assert_refused("let a = 1..1000; all(a, all(a, all(a, true)))", MAX_STEPS);
    // Small in memory, but with 2^64 leaves.
    for use_of_it in ["a == a", "string(a) != ''", "flatten(a) != nil", "max(a) > 0", "a in [a]", "uniq([a, a]) != nil"]
    {
        assert_refused(&format!("let a = reduce(1..64, [#acc, #acc], 1); {use_of_it}"), MAX_STEPS);
    }
    assert_refused("any(1..1000, 'a' matches string(#))", MAX_STEPS);
    assert_refused(r"'a' matches '(?i)' + repeat(`[a-\x{10ffff}]`, 250)", MAX_STEPS);
    assert_refused("repeat('a', 900000) matches '(a|b){1000}c'", MAX_STEPS);
}

#[test]
fn large_patterns_are_refused() {
    assert_refused(&format!("'a' matches '{}'", "a".repeat(MAX_REGEX_BYTES + 1)), MAX_REGEX_BYTES);
    assert_refused(r"'a' matches `\pL{1000}`", MAX_COMPILED_REGEX_BYTES);
    assert_refused(&format!("'a' matches '{}'", nested("(", "a", ")", 1000)), MAX_REGEX_DEPTH);
}

#[test]
fn a_large_result_is_within_the_limits() {
    let series: Vec<f64> = (0..100_000).map(f64::from).collect();
    let condition = "all(result, # >= 0 && # not in [-1, -2]) && median(result) == 49999.5 && sort(result)[1] == 1";
    assert_eq!(evaluate(condition, Input::Vector(&series), NOW), Ok(true));
}

#[test]
fn memory_is_limited_in_bytes() {
    assert_eq!(on_small_stack("len(map(1..240000, {({a: #})})) > 0", &json!(1)), Ok(true));
    assert_refused("len(map(1..300000, {({a: #})})) > 0", MAX_BUILT_BYTES);
    assert_refused("len(groupBy(1..300000, #)) > 0", MAX_BUILT_BYTES);
    assert_refused("len(map(1..499999, now())) > 0", MAX_BUILT_BYTES);
    assert_refused(r"any(1..20, 'a' matches `\pL{9}` + string(#))", MAX_BUILT_BYTES);
}

#[test]
fn a_lower_memory_limit_applies_only_inside_its_scope() {
    use serin_conditions::memory::try_with_limit;
    let evaluate_range = |length: usize| evaluate(&format!("len(1..{length}) > 0"), Input::Scalar(1.0), NOW);
    assert_eq!(try_with_limit(4096, || evaluate_range(1000)), None);
    assert_eq!(try_with_limit(4096, || evaluate_range(10)), Some(Ok(true)));
    assert_eq!(evaluate_range(1000), Ok(true));
}

#[test]
fn json_text_is_decoded_like_a_json_value() {
    let text = r#"{"b": [1, -2, 0.5, null, {"k": "\u00e9"}], "a": 1, "a": true}"#;
    let condition = r#"keys(result) == ["a", "b"] && result.a && result.b == [1, -2, 0.5, nil, {k: "é"}]"#;
    assert_eq!(evaluate(condition, Input::JsonText(text), NOW), Ok(true));
    assert_eq!(evaluate(condition, Input::Json(&serde_json::from_str(text).unwrap()), NOW), Ok(true));
}
