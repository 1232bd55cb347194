//! The example, and a real Alertmanager.

use std::fs;

use serde_json::json;

use super::{configure_as_in_the_example, start, subscribed};
use crate::support::*;

/// Debian's name for it, and its own.
const NAMES: [&str; 2] = ["prometheus-alertmanager", "alertmanager"];

#[test]
#[ignore = "needs Alertmanager on PATH"]
fn an_abort_raises_an_alert() {
    let path = std::env::var_os("PATH").unwrap();
    let program = std::env::split_paths(&path).flat_map(|dir| NAMES.map(|name| dir.join(name))).find(|it| it.is_file());
    let program = program.expect("Alertmanager is not on PATH; on Debian, install prometheus-alertmanager");
    let (folder, port) = (tempfile::tempdir().unwrap(), Port::reserve());
    let address = &port.address;
    fs::write(folder.path().join("config"), "{route: {receiver: none}, receivers: [{name: none}]}").unwrap();
    let mut command = LAB.command(program);
    command.current_dir(&folder).arg(format!("--web.listen-address={address}"));
    command.args(["--cluster.listen-address=", "--config.file=config", "--storage.path=data"]);
    let _alertmanager = command.start();

    let home = Namespace::new("alert-home");
    configure_as_in_the_example(&home, json!({"alertmanager": address}));
    let controller = start("alert", &home, "");
    let app = App::served_by(&controller, "alert");
    app.add(subscribed(pausing_at(&[50]), &[("on-degraded.alertmanager", "")]));
    app.wait_for_phase("Healthy");
    app.set_image("v2");
    app.wait_for_pause_at(1);
    assert_eq!(get_json(address, "/api/v2/alerts"), json!([]));
    app.order("abort");

    let alerts = eventually("there is an alert", || {
        Some(get_json(address, "/api/v2/alerts")).filter(|alerts| *alerts != json!([])).ok_or_else(|| controller.log())
    });
    assert_eq!(alerts[0]["labels"], json!({"alertname": "RolloutDegraded", "namespace": app.name, "rollout": "web"}));
    assert_eq!((&alerts[0]["status"]["state"], alerts.as_array().unwrap().len()), (&json!("active"), 1));
    assert_mentions(&alerts[0]["annotations"]["description"], &["aborted update to revision 2"]);
}
