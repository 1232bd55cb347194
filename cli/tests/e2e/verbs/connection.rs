//! The verbs when the cluster is absent, silent, unprepared, unwilling or flaky.

use std::net::TcpListener;

use serin_lab::{Lab, LabOptions};

use crate::support::*;

const VERBS: [&str; 7] =
    ["get ro web", "get ro web -w", "list ro", "list ro -w", "status web", "abort web", "set image web web=web:4"];

#[test]
fn an_unreachable_or_silent_server_gives_one_message() {
    let ns = Namespace::new("unreachable");
    let relay = Relay::start();
    relay.set(Network::Cut);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    for verb in VERBS {
        ns.serin(&format!("{verb} -s {}", relay.address)).fails_with("cannot reach the API server at 127.0.0.1");
        let args = format!("{verb} -s {} --request-timeout 100ms", silent.local_addr().unwrap());
        ns.serin(&args).fails_with("did not answer within 100ms");
    }
}

#[test]
fn missing_crds_give_a_remedy_that_works() {
    let bare = Lab::start(LabOptions::default()).unwrap();
    let ns = Namespace::new("no-crds");
    let serin = |args: &str| ns.serin(&format!("{args} --kubeconfig {}", bare.kubeconfig().display()));
    for verb in VERBS {
        serin(verb).fails_with("no Rollout CRD; install it with `serin crds");
    }
    bare.install_crds(&serin("crds").succeeds()).unwrap();
    serin("list ro").succeeds();
}

#[test]
fn missing_rights_are_named() {
    let ns = mid_update("rights");
    for verb in VERBS {
        ns.serin(&format!("{verb} --as nobody")).fails_with("User \"nobody\" cannot");
    }
    ns.kubectl("create role reader --verb=get,list --resource=rollouts.argoproj.io").succeeds();
    ns.kubectl("create rolebinding reader --role=reader --group=readers").succeeds();
    let reader = |verb: &str| ns.serin(&format!("{verb} --as ann --as-group readers --as-uid 7"));
    eventually("the role applies", || reader("list ro").ok());
    reader("status web").fails_with("cannot watch resource \"rollouts\"");
    reader("get ro web").fails_with("cannot list resource");
    reader("promote web").fails_with("cannot patch resource \"rollouts/status\"");
}

#[test]
fn the_environment_is_read_as_kubectl_reads_it() {
    let ns = mid_update("environment");
    let proxy = Relay::start();
    proxy.set(Network::Cut);
    let list = |kubeconfig: &str| {
        let mut command = ns.command("list ro");
        command.env("KUBECONFIG", kubeconfig).env("HTTPS_PROXY", format!("http://{}", proxy.address));
        command.env_remove("KUBERNETES_SERVICE_HOST").run()
    };
    let absent = LAB.dir().join("absent").display().to_string();
    assert!(list(&format!("{absent}:{}", LAB.kubeconfig().display())).succeeds().contains("web"));
    list(&absent).fails_with(&format!("found no kubeconfig at {absent}"));
}

#[test]
fn watches_survive_an_outage_and_see_what_happened_in_it() {
    let (kept, deleted) = (mid_update("outage"), mid_update("outage"));
    let relay = Relay::start();
    let spawn = |ns: &Namespace, verb: &str| ns.spawn(&format!("{verb} --server https://{}", relay.address));
    let watchers =
        [(&kept, "status web"), (&kept, "get ro web -w"), (&deleted, "status web"), (&deleted, "list ro -w")]
            .map(|(ns, verb)| spawn(ns, verb));
    watchers.iter().for_each(|watcher| watcher.wait_for("Paused"));
    relay.set(Network::Cut);
    watchers.iter().for_each(|watcher| watcher.wait_for("lost the watch"));
    report_phase(&kept, "Healthy", "");
    deleted.delete("Rollout", "web");
    relay.set(Network::Sound);

    let [status, get, orphaned, list] = watchers;
    assert_eq!(status.finish().succeeds(), "Paused - CanaryPauseStep\nHealthy\n");
    get.wait_for("Healthy");
    list.wait_for("Deleted");
    let orphaned = orphaned.finish();
    assert!(orphaned.code == Some(1) && orphaned.stderr.contains("was deleted"), "{orphaned:?}");
}

#[test]
fn a_failed_login_shows_no_secret() {
    let (ns, relay) = (Namespace::new("login"), Relay::start());
    for (exec, cause) in [
        ("{command: 'false', env: [{name: KEY, value: hunter2}]}", "ended with exit status: 1; log in again"),
        ("{command: echo, args: ['status: {token: hunter2']}", "printed no ExecCredential"),
    ] {
        let path = ns.save("kubeconfig", format!("users: [{{name: sso, user: {{exec: {exec}}}}}]"));
        let outcome = ns.serin(&format!("list ro --kubeconfig {path} --user sso -s {}", relay.address));
        assert!(!outcome.stderr.contains("hunter2"), "{outcome:?}");
        outcome.fails_with(cause);
    }
}
