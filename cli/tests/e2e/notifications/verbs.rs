//! `serin notifications`.

use serde_json::{Value, json};

use super::receiver::{Mood, Receiver};
use super::{configure_as_in_the_example, example_file};
use crate::support::*;

#[test]
fn the_verbs_try_settings_from_the_cluster_or_from_files() {
    let (app, receiver) = (App::of_instance(Some("nobody"), "notify-verbs"), Receiver::start());
    configure_as_in_the_example(&app, json!({"audit-url": format!("http://{}/audit", receiver.address)}));
    app.add(rollout("web", 1, json!({})));
    app.patch_status("Rollout", "web", json!({"phase": "Degraded", "message": "it is \"bad\""}));
    let run = |args: &str| app.serin(&format!("notifications {args}"));
    let words = |args: &str| words(&run(&format!("--strict {args}")).succeeds());

    let from_files = format!("--config-map {0} --secret {0} --kubeconfig /absent", example_file());
    assert_eq!(words(&format!("template get -o name {from_files}")), "audit completed degraded started");
    assert_eq!(words("trigger get on-rollout-updated"), "NAME TEMPLATE CONDITION on-rollout-updated started, audit");
    let triggers: Value = serde_json::from_str(&run("trigger get -o json").succeeds()).unwrap();
    assert_eq!(triggers["on-rollout-completed"], json!([{"send": ["completed", "audit"]}]));
    assert_eq!(words("trigger run on-degraded web"), "CONDITION RESULT rollout.status.phase == 'Degraded' true");
    let printed: Value = serde_saphyr::from_str(&run("template notify degraded web").succeeds()).unwrap();
    assert_eq!(
        [&printed["message"], &printed["email"]["subject"]],
        ["web is degraded. it is \"bad\"\n", "web is degraded"]
    );
    run("template notify audit web --recipient audit --strict").succeeds();
    receiver.wait_for(
        "/audit",
        &["{\"rollout\":\"web\",\"status\":{\"message\":\"it is \\\"bad\\\"\",\"phase\":\"Degraded\"}}\n"],
    );

    receiver.set_mood("/", Mood::Refuses(500));
    for (args, said) in [
        ("template notify audit web --recipient audit", "cannot notify \"audit\": the receiver answered 500"),
        ("template notify absent web", "there is no template \"absent\""),
        ("trigger run on-degraded absent", "absent"),
        ("template get audit --config-map /absent", "cannot read /absent"),
    ] {
        let lenient = run(args);
        assert!(lenient.code == Some(0) && lenient.stderr.contains(said), "{lenient:#?}");
        run(&format!("{args} --strict")).fails_with(said);
    }
    assert_eq!(["", "template", "trigger run a", "trigger get -o x"].map(|args| run(args).code.unwrap()), [0, 1, 1, 1]);
}
