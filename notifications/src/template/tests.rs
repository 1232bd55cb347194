use serde_json::json;

use super::*;
use crate::testing::{config, subject};

fn rendered(message: &str) -> Result<String, String> {
    let config = config(&[("template.t", &json!({"message": message}).to_string())]);
    let notification = config.preview(&["t".into()], &Destination::parse("slack:dev"), &subject());
    notification.map(|it| it.message).map_err(|failure| config.explain(&failure))
}

/// Each line is a template, ` => ` and its result.
fn assert_renders(table: &str) {
    for (template, expected) in table.lines().filter_map(|line| line.trim().split_once(" => ")) {
        assert_eq!(rendered(template).as_deref(), Ok(expected), "{template}");
    }
}

#[test]
fn functions_give_what_argos_give() {
    assert_renders(include_str!("../../tests/templates.txt"));
}

#[test]
fn what_argo_would_garble_or_refuse_works() {
    assert_renders(
        r#"
        {{ .secrets.port }} {{ .serviceType }} {{ .recipient }} => 25 slack dev
        {{ eq .rollout.spec.replicas 4.0 }} {{ gt .rollout.spec.replicas 3 }} => true true
        {{ printf "%d%% %.1f" .rollout.spec.replicas .rollout.spec.replicas }} => 4% 4.0
        {{ .rollout.status.abortedAt | date "15:04" }} {{ ago .rollout.status.abortedAt }} => 22:03 10m0s
        {{ now }}, {{ (call .time.Now).Unix }}, {{ now.UTC.Format "Jan 2" }} => 2023-11-14 22:13:20 +0000 UTC, 1700000000, Nov 14
        {{ trunc 2 "éèe" }} {{ slice "abcd" 1 3 }} => éè bc
        "#,
    );
}

#[test]
fn work_size_and_depth_are_bounded() {
    let doubling: String = (0..60).map(|n| format!(r#"{{{{define "{n}"}}}}{0}{0}{{{{end}}}}"#, call(n + 1))).collect();
    let nested = format!("{{{{ {}1{} }}}}", "(print ".repeat(95), ")".repeat(95));
    let chain = format!(r#"{{{{if 0}}}}{}{{{{else}}}}{nested}{}{{{{end}}}}"#, "{{else if 0}}".repeat(100), call(0));
    let deepest = format!(r#"{{{{define "0"}}}}{chain}{{{{end}}}}{}"#, call(0));
    fn call(number: usize) -> String {
        format!(r#"{{{{template "{number}"}}}}"#)
    }
    for (template, said) in [
        (r#"{{ range 999999999 }}{{ end }}"#, "too much work"),
        (r#"{{ range 99999 }}0123456789{{ end }}"#, "the notification is larger than"),
        (r#"{{ repeat 999999999999 "ab" }}"#, "too much work"),
        (r#"{{ until 999999999999 }}"#, "too much work"),
        (r#"{{ indent 9999999 (repeat 9999 "\n") }}"#, "too much work"),
        (r#"{{ $a := repeat 99999 "a" }}{{ replace "" $a $a }}"#, "too much work"),
        (r#"{{ $a := repeat 99999 "a" }}{{ join $a (until 9999) }}"#, "too much work"),
        (r#"{{ regexReplaceAll "" (repeat 999 "a") (repeat 999999 "b") }}"#, "too much work"),
        (r#"{{ printf (repeat 9999 "%[1]65000d") 1 }}"#, "too much work"),
        (r#"{{ printf (repeat 9999 "%[1]s") (repeat 99999 "a") }}"#, "too much work"),
        (r#"{{ $a := "a" }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}"#, "too much work"),
        (r#"{{ $a := 1 }}{{ range 60 }}{{ $a = list $a $a }}{{ end }}"#, "too much work"),
        (r#"{{ $a := 1 }}{{ range 99999 }}{{ $a = list $a }}{{ end }}"#, "nests over 64 deep"),
        (r#"{{ uniq (until 99999) }}"#, "too much work"),
        (r#"{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}"#, "recursion limit"),
        (&format!(r#"{doubling}{{{{define "60"}}}}{{{{end}}}}{}"#, call(0)), "too much work"),
        (&format!("{{{{ {}1{} }}}}", "(".repeat(9999), ")".repeat(9999)), "depth"),
        (&format!("{{{{if 0}}}}{}{{{{end}}}}", "{{else if 0}}".repeat(4000)), "more than 100 of else if"),
        (&deepest, "recursion limit"),
        (&format!("{{{{ (1){} }}}}", ".UTC.a".repeat(9999)), "field"),
        (&"a".repeat(70_000), "longer than 64 KiB"),
    ] {
        let outcome = rendered(template);
        assert!(outcome.as_ref().is_err_and(|it| it.contains(said)), "{template:.80}: {:.200}", format!("{outcome:?}"));
    }
}

#[test]
fn a_failure_names_the_field_and_hides_the_secret() {
    assert_eq!(rendered("{{ fail .secrets.token }}").unwrap_err(), "template.t: message fails: fail: *****");
    assert!(rendered("{{ upper .rollout.absent }}").unwrap_err().contains("upper: it needs a string, and got nil"));
    assert!(
        rendered("\n{{ if false }}{{ expandenv 1 }}{{ end }}").unwrap_err().contains("line 2: there is no function")
    );
}

#[test]
fn no_function_panics_on_any_arguments() {
    let values = [
        "nil",
        "-1",
        "9223372036854775807",
        "(sub -9223372036854775807 1)",
        "0.5",
        r#""""#,
        r#""é%""#,
        "(list 1)",
        "$",
    ];
    let names: Vec<_> = functions::names().filter(|name| !name.starts_with('%') && !name.starts_with("must")).collect();
    let data = values::root(&subject(), &Value::Null, &Destination::parse(""));
    let mut seed = 1_usize;
    for (name, count) in names.iter().flat_map(|name| (0..40).map(move |round| (name, round % 4))) {
        let mut next = || {
            seed = seed * 48271 % 2_147_483_647;
            values[seed % values.len()]
        };
        let source = format!("{{{{ {name} {} }}}}", (0..count).map(|_| next()).collect::<Vec<_>>().join(" "));
        budget::renew(subject().now);
        let outcome = Text::parse(&source).unwrap().render(&data);
        assert!(!format!("{outcome:?}").contains("panicked"), "{source}: {outcome:?}");
    }
}

#[test]
fn the_manual_lists_every_function() {
    let manual = include_str!("../../../docs/notifications.md");
    let is_variant = |name: &str| name.starts_with(['%']) || name.starts_with("must") || name.contains('_');
    let unlisted = functions::names().filter(|name| !is_variant(name) && !manual.contains(&format!("`{name}`")));
    assert_eq!(unlisted.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn later_templates_add_to_earlier_ones() {
    let config = config(&[
        ("template.a", "message: one\nemail: {subject: s, body: b}\nslack: {blocks: x}\nwebhook: {h: {path: p}}"),
        ("template.b", "email: {subject: t}\nslack: {icon: i}\nwebhook: {i: {}}"),
    ]);
    let both = config.preview(&["a".into(), "b".into()], &Destination::parse(""), &subject()).unwrap();
    let webhook = json!({"h": {"path": "p"}, "i": {}});
    let email = json!({"subject": "t", "body": "b"});
    assert_eq!(json!(both), json!({"message": "one", "email": email, "slack": {"icon": "i"}, "webhook": webhook}));
}
