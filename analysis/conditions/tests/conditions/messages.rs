//! What errors say.

use serde_json::json;
use serin_conditions::{Error, Input, check_syntax, evaluate};

use crate::NOW;

fn error(condition: &str, vector: &[f64]) -> Error {
    evaluate(condition, Input::Vector(vector), NOW).expect_err(condition)
}

#[test]
fn common_traps_come_with_a_position_and_a_remedy() {
    for (condition, position, remedy) in [
        ("result < 0.01", "column 8", "use result[0]"),
        ("isNaN(result)", "column 1", "use result[0]"),
        ("result[0] < 0.01", "column 7", "len(result) > 0"),
        ("result[0] = 1", "column 11", "write =="),
        ("result[0] => 1", "column 11", "write >="),
        ("result[0] > 1 AND true", "column 15", "write &&"),
        ("result[0] > 1 OR true", "column 15", "write ||"),
        ("result[0] > 90%", "column 16", "write 90% as 0.9"),
        ("result[0] > 90% && true", "column 17", "write 90% as 0.9"),
        ("result[0] > 0,9", "column 14", "with a point"),
        ("result[0] > 1 # why", "column 15", "comments start with //"),
        ("all(result,", "column 12", "YAML took it for a comment"),
        ("all(result, {", "column 14", "YAML took it for a comment"),
        ("result[0] > {{args.limit}}", "column 14", "has not been filled in"),
        ("result[0] ?? 0 > 1", "column 16", "(result.value ?? 0) > 1"),
        ("result != null", "column 11", "write nil"),
        ("\"é\" != \"\" &&\r\n  results[0] > 1", "line 2, column 3", "the measurement is `result`"),
    ] {
        let message = error(condition, &[]).to_string();
        assert!(message.contains(&format!(" ({position}); ")) && message.contains(remedy), "{condition}: {message}");
    }
}

#[test]
fn only_a_missing_element_is_an_index_error() {
    assert!(error("result[0] > 1", &[]).is_index_out_of_range());
    assert!(error("all(result, result[-2] > 1)", &[1.0]).is_index_out_of_range());
    assert!(!error("result > 1", &[]).is_index_out_of_range());
    assert!(!error("first(result) > 1", &[]).is_index_out_of_range());
}

#[test]
fn strings_are_not_repeated() {
    let result = json!({"token": "hunter2"});
    for condition in [
        "asFloat(result.token) > 1",
        "duration(result.token) != nil",
        "date(result.token) != nil",
        "timezone(result.token) != nil",
        "fromJSON(result.token)",
        "result.token",
        "result.token == 'x' 'hunter2'",
        "result.token matches 'hunter2('",
        "$env['hunter2']",
    ] {
        let message = evaluate(condition, Input::Json(&result), NOW).unwrap_err().to_string();
        assert!(!message.contains("hunter2"), "{condition}: {message}");
    }
}

#[test]
fn checking_syntax_leaves_names_and_types_alone() {
    assert_eq!(check_syntax("results < 1 && 'a' + 1"), Ok(()));
    assert_eq!(check_syntax("(true").unwrap_err().to_string(), "expected `)`, found the end (column 6)");
    assert_eq!(check_syntax(" // nothing").unwrap_err().to_string(), "the condition is empty");
}
