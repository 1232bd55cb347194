//! Expressions that give a time.

use jiff::SignedDuration;
use serin_conditions::{Input, evaluate, evaluate_time};

use crate::NOW;

#[test]
fn now_is_the_time_given() {
    assert_eq!(evaluate_time("now()", NOW), Ok(NOW));
    assert_eq!(evaluate_time(r#"now() - duration("5m")"#, NOW), Ok(NOW - SignedDuration::from_mins(5)));
    assert_eq!(evaluate("now().Unix() == 1782000000", Input::Scalar(0.0), NOW), Ok(true));
}

#[test]
fn a_date_is_read_in_its_zone() {
    let time = evaluate_time(r#"date("2023-08-14 00:00:00", "2006-01-02 15:04:05", "Europe/Zurich")"#, NOW);
    assert_eq!(time.unwrap().to_string(), "2023-08-13T22:00:00Z");
}

#[test]
fn anything_but_a_time_is_refused() {
    let message = |expression| evaluate_time(expression, NOW).unwrap_err().to_string();
    assert!(message(r#"duration("5m")"#).starts_with("the expression gives a duration, not a time"));
    assert!(message("now() - 5m").contains(r#"duration("5m")"#));
    assert_eq!(message("now().Add(result)"), "unknown name `result` (column 11)");
    assert_eq!(message("asInt(1)"), "unknown name `asInt` (column 1)");
}
