//! Tables of answers recorded from Go.

use serde_json::Value as Json;
use serin_conditions::{Input, evaluate};

use crate::{LANGUAGE, NOW};

/// `true`, `false` or `error`, for a `result` given as `{"scalar": "1"}`, `{"vector": ["1"]}` or `{"json": 1}`.
fn answer(condition: &str, given: &Json) -> String {
    let number = |text: &Json| text.as_str().and_then(|text| text.parse().ok()).expect("a number in quotes");
    let vector: Option<Vec<f64>> = given["vector"].as_array().map(|items| items.iter().map(number).collect());
    let result = match (&vector, given.get("scalar")) {
        (Some(vector), _) => Input::Vector(vector),
        (_, Some(scalar)) => Input::Scalar(number(scalar)),
        _ => Input::Json(&given["json"]),
    };
    evaluate(condition, result, NOW).map_or("error".into(), |answer| answer.to_string())
}

/// Each line has a condition, a `result` and the answer that Argo Rollouts gave.
#[test]
fn agrees_with_argo_on_everyday_conditions() {
    let table = include_str!("../data/argo.jsonl");
    let wrong = table.lines().filter(|line| {
        let case: Json = serde_json::from_str(line).unwrap();
        answer(case["condition"].as_str().unwrap(), &case) != case["answer"].to_string().trim_matches('"')
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
    assert_eq!(table.lines().count(), 1231);
}

/// A `given` line sets `result`. Each other line has the answer of expr 1.17.8, then a condition, in which ␤ and ␍
/// stand for a line feed and a carriage return.
#[test]
fn agrees_with_go_across_the_language() {
    let mut given = Json::Null;
    let mut checked = 0;
    let mut wrong = Vec::new();
    for line in LANGUAGE.lines() {
        match line.split_once(' ').unwrap() {
            ("given", result) => given = serde_json::from_str(result).unwrap(),
            (recorded, condition) => {
                checked += 1;
                if answer(&condition.replace('␤', "\n").replace('␍', "\r"), &given) != recorded {
                    wrong.push(line);
                }
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
    assert!(checked > 1000, "only {checked} answers in the table");
}
