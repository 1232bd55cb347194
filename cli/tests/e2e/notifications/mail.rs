//! The example, and a real SMTP server that insists on TLS and a password.

use std::fs;

use serde_json::json;

use super::receiver::Receiver;
use super::{EXAMPLE, configure, recorded, start, subscribed};
use crate::support::*;

#[test]
fn the_example_mails_an_abort_with_its_measurement_once_for_each_revision() {
    let (folder, receiver) = (tempfile::tempdir().unwrap(), Receiver::start());
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    fs::write(folder.path().join("cert"), identity.cert.pem()).unwrap();
    fs::write(folder.path().join("key"), identity.signing_key.serialize_pem()).unwrap();
    let ports = [(); 2].map(|()| Port::reserve());
    let [api, smtp] = ports.each_ref().map(|port| port.address.as_str());
    let mut mailpit = LAB.command(serin_lab::mailpit().unwrap());
    mailpit.current_dir(&folder).env("MP_SMTP_AUTH", "serin:open-sesame");
    mailpit.args(["--listen", api, "--smtp", smtp, "--database", "mail.db"]);
    mailpit.args("--smtp-tls-cert cert --smtp-tls-key key --smtp-require-starttls --smtp-disable-rdns".split(' '));
    let _mailpit = mailpit.arg("--disable-version-check").start();

    let (home, mut example) = (Namespace::new("mail-home"), example_objects(EXAMPLE));
    let email = &mut example[0]["data"]["service.email"];
    *email = format!("{}insecure_skip_verify: true\n", text(email)).into();
    let (audit, port) = (format!("http://{}/audit", receiver.address), smtp.rsplit(':').next());
    let secret =
        json!({"smtp-host": "localhost", "smtp-port": port, "smtp-password": "open-sesame", "audit-url": audit});
    configure(&home, &example[0]["data"], merged(example[1]["stringData"].clone(), secret));
    let controller = start("mail", &home, "");
    let app = App::served_by(&controller, "mail");
    let metric =
        json!({"name": "errors", "successCondition": "result < 1", "provider": {"prometheus": {"query": "7"}}});
    app.add(object("AnalysisTemplate", "gate", json!({"metrics": [metric]})));
    let canary = json!({"steps": [{"analysis": {"templates": [{"templateName": "gate"}]}}]});
    app.add(subscribed(canary, &[("on-degraded.email", "a@example.com, b@example.com"), ("audit", "")]));
    app.wait_for_phase("Healthy");
    app.set_image("v2");
    app.wait_for_abort();

    let inbox = eventually("a mail has come", || {
        Some(get_json(api, "/api/v1/messages")).filter(|it| it["total"] != 0).ok_or_else(|| controller.log())
    });
    let mail = get_json(api, &format!("/api/v1/message/{}", text(&inbox["messages"][0]["ID"])));
    let head = [
        &mail["Subject"],
        &mail["From"]["Address"],
        &mail["To"][0]["Address"],
        &mail["To"][1]["Address"],
        &mail["Username"],
    ];
    assert_eq!(head.map(text), ["web is degraded", "serin@example.com", "a@example.com", "b@example.com", "serin"]);
    let body = text(&mail["Text"]);
    assert!(body.contains("aborted update to revision 2") && body.contains("errors: Failed, last at 7"), "{body}");
    let audited: serde_json::Value = serde_json::from_str(&receiver.wait_for_count("/audit", 4)[3]).unwrap();
    assert!(text(&audited["status"]["message"]).contains("\"errors\""), "{audited}");

    app.order("retry rollout");
    app.wait_until("AnalysisRun", "", "has a second that has failed", |runs| {
        runs["items"][1]["status"]["phase"] == "Failed"
    });
    app.wait_for_abort();
    app.after_more_passes();
    // The audit log is written after the reply, and the last Events may be on their way.
    let requests = || controller.audit().iter().filter(|entry| entry.verb != "watch").count();
    wait_until_still(std::time::Duration::from_secs(2), requests);
    assert!(recorded(&app).iter().all(|key| key.starts_with("2:on-degraded:[0].")), "{:?}", recorded(&app));
    assert_eq!((get_json(api, "/api/v1/messages")["total"].as_u64(), receiver.accepted("/audit").len()), (Some(1), 4));
}
