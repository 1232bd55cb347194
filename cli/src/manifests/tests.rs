//! The values here are kubectl's. An end-to-end test compares the two.

use serde_json::json;

use super::*;

fn documents(text: &str) -> Vec<Result<Document, Fault>> {
    Source::new("file".into(), text.as_bytes()).documents()
}

fn values(text: &str) -> Value {
    documents(text).into_iter().flat_map(|it| it.unwrap().objects()).map(|it| it.value).collect()
}

#[test]
fn words_mean_what_they_do_to_kubectl() {
    let words = "[y, No, oN, ~, 0644, 0o7, 08, -0x1F, 0b101, 1_000, _1, 1e3, 1.10, .5, 1e999, 1:30, 2001-12-14, 0x, \
                 +inf, !!str 1, !!int '2', !own 4, !!binary aGk=, '1', 0, -0]";
    let meant = json!([
        true,
        false,
        "oN",
        null,
        420,
        7,
        8,
        -31,
        5,
        1000,
        "_1",
        1000,
        1.1,
        0.5,
        "1e999",
        "1:30",
        "2001-12-14",
        "0x",
        "+inf",
        "1",
        2,
        "4",
        "hi",
        "1",
        0,
        0
    ]);
    assert_eq!(values(words)[0], meant);
    assert_eq!(values("{1: a, y: b, 0x10: c, '<<': d}")[0], json!({"1": "a", "true": "b", "16": "c", "<<": "d"}));
    let merged = values("a: &a {p: 1, q: 1}\nb: &b {p: 2, r: 2}\nc: {p: 3, <<: [*a, *b], q: 3}");
    assert_eq!(merged[0]["c"], json!({"p": 1, "q": 3, "r": 2}));
}

#[test]
fn documents_and_lists_come_apart() {
    let both = json!([{"a": "😀/"}, {"b": 1}]);
    for text in [
        "---\n# none\n---\na: 😀/\n...\n--- # more\r\n\u{feff}b: 1\r\n---",
        "{\n\t\"a\": \"\\ud83d\\ude00\\/\"\n}{\"b\": 1.0}",
        "{\"a\": \"😀/\"}\n---\n{b: 1}",
        "kind: List\nitems:\n- a: 😀/\n- {kind: List, items: [b: 1]}\n---\nkind: List\nitems:",
    ] {
        assert_eq!(values(text), both, "{text}");
    }
    let typed = values("{apiVersion: v1, kind: PodList, items: [{}]}\n---\nkind: AllowList");
    assert_eq!(typed, json!([{"apiVersion": "v1", "kind": "Pod"}, {"kind": "AllowList"}]));
}

#[test]
fn a_field_is_found_by_its_path() {
    let text = "a: 1\n---\nspec:\n  steps:\n  - &s {é: 1, b.c/d: 2}\n  - *s\n  size: 1\n  size: 2\n";
    let places = documents(text).remove(1).unwrap().places;
    let at = |path| (places.of(path).line, places.of(path).column);
    assert_eq!(["spec.steps", "spec.absent[3]", "spec.size"].map(at), [(4, 3), (3, 1), (8, 3)]);
    assert_eq!(["spec.steps[0][b.c/d]", "spec.steps[1].b.c/d"].map(at), [(5, 15); 2]);
    assert!(places.repeats()[0].message.starts_with("the key size is also on line 7"));
}

#[test]
fn a_fault_has_a_line_and_a_remedy_and_quotes_no_value() {
    let bomb: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let tower: String = (1..150).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    for (text, line, words) in [
        ("a:\n\t- hunter2", 2, "check the indentation"),
        ("a: @hunter2", 1, "cannot begin"),
        ("a: *hunter2", 1, "anchor"),
        ("a: !!int hunter2", 1, "remove the tag"),
        ("a: 1\nb: {{ hunter2 }}", 2, "in quotes"),
        ("a:\u{a0}hunter2\nb: 1", 1, "no-break space"),
        ("a: .inf", 1, "in quotes"),
        ("a: \"hunter2\\/\"", 1, "single quotes"),
        ("a: [http://hunter2?b]", 1, "in quotes"),
        ("a: &a [*a]", 1, "its own alias"),
        ("a: {<<: 1}", 1, "takes a map"),
        ("--- a: 1", 1, "only a comment"),
        ("a: 1\n...\nb: 1", 3, "would skip"),
        ("a: 1\nb\0", 2, "as UTF-8"),
        (&format!("{}{}", "[".repeat(101), "]".repeat(101)), 1, "100 levels"),
        (&format!("a0: &a0 1\n{tower}"), 101, "100 levels"),
        (&format!("a0: &a0 {}\n{bomb}", "x".repeat(100_000)), 6, "aliases expanded"),
    ] {
        let fault = documents(&format!("z: 1\n---\n{text}")).remove(1).err().unwrap();
        assert!(fault.message.contains(words) && !fault.message.contains("hunter2"), "{fault:?}");
        assert_eq!(fault.place.line - 2, line, "{fault:?}");
    }
    assert_eq!(Source::new(String::new(), b"a: 1\nb: \xe9").garbled.unwrap().place, Place { line: 2, column: 4 });
}

#[test]
fn no_text_causes_a_panic() {
    let pieces =
        ["---", "\n", "\r", " ", "a", ": ", "- ", "{", "}", "[", "]", "&a ", "*a", "<<", "\"", "é", "? ", "|", "1"];
    let mut random = fastrand::Rng::with_seed(1);
    let text = |_| (0..random.usize(..24)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
    let read = (0..5000).map(text).flat_map(|text| documents(&text)).filter(Result::is_ok).count();
    assert!(read > 100, "{read}");
}
