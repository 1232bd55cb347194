//! A settled fleet costs no request, by the API server's own audit log.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::support::*;

const NAMESPACES: usize = 5;

/// The controller's requests, less those with one of these verbs.
fn requests(controller: &Controller, aside: &[&str]) -> Vec<String> {
    let entries = controller.audit().into_iter().filter(|entry| !aside.contains(&entry.verb.as_str()));
    entries.map(|entry| format!("{} {} {}/{}", entry.verb, entry.resource, entry.namespace, entry.name)).collect()
}

/// However long it takes, as long as there is progress.
fn wait_for_event(app: &App, reason: &str, times: usize) {
    let mut seen = 0;
    while seen < times {
        seen = eventually(&format!("{reason} has happened {times} times"), || {
            sleep(Duration::from_secs(1));
            let now = app.event_reasons().iter().filter(|it| *it == reason).count();
            if now > seen { Ok(now) } else { Err(format!("{now} times")) }
        });
    }
    assert_eq!(seen, times, "{reason}");
}

fn rollout_passes(controller: &Controller) -> usize {
    controller.sample(r#"workqueue_work_duration_seconds_count{name="Rollouts"}"#).unwrap_or(0.0) as usize
}

#[test]
fn settled_rollouts_cost_no_request_and_a_restart_no_write() {
    with_a_lab_of_its_own(|| {
        let (mut controller, rollouts) = (Controller::dedicated("silence", ""), sized(50, 500));
        let canary = json!({"steps": [{"setWeight": 50}, {"analysis": analysis("success-rate")}, {"pause": {}}]});
        let apps: Vec<_> = (0..NAMESPACES).map(|_| App::served_by(&controller, "silence")).collect();
        for app in &apps {
            app.add_templates();
            for number in 1..rollouts / NAMESPACES {
                app.add(rollout(&format!("app{number}"), 1, canary.clone()));
            }
            app.deploy(2, canary.clone());
            wait_for_event(app, "RolloutCompleted", rollouts / NAMESPACES);
        }

        // Settled is not only healthy: one is updated, one waits for a user, one is aborted and one is invalid.
        for app in &apps[..2] {
            app.set_image("v2");
            app.wait_for_pause_at(2);
        }
        apps[0].order("promote");
        apps[2].set_image("v2-errors50");
        apps[3].edit(json!({"strategy": {"canary": {"canaryService": "missing"}}}));
        wait_for_event(&apps[0], "RolloutCompleted", rollouts / NAMESPACES + 1);
        wait_for_event(&apps[1], "RolloutPaused", 1);
        wait_for_event(&apps[2], "RolloutAborted", 1);
        wait_for_event(&apps[3], "InvalidSpec", 1);
        eventually("every count is final", || {
            let rollouts = apps.iter().flat_map(|app| app.list("Rollout"));
            let mut moving = rollouts.filter(|rollout| {
                let status = &rollout["status"];
                let canary_remains = status["abort"] == true && !status["updatedReplicas"].is_null();
                let counts = [&status["replicas"], &status["availableReplicas"]];
                canary_remains || counts != [&rollout["spec"]["replicas"]; 2] || status["phase"] == "Progressing"
            });
            moving.next().map_or(Ok(()), |rollout| Err(format!("{rollout:#}")))
        });
        // The audit log is written after the reply, so the last write's line may be on its way.
        sleep(Duration::from_secs(3));

        let settled = requests(&controller, &["watch"]).len();
        assert!(settled > rollouts, "the audit log does not see the controller");
        sleep(Duration::from_secs(sized(30, 60) as u64));
        assert_eq!(requests(&controller, &["watch"])[settled..], [""; 0]);

        let settled = requests(&controller, &["watch", "list"]).len();
        controller.restart();
        wait_until("the new process has looked at every Rollout", || rollout_passes(&controller), |it| *it >= rollouts);
        assert_eq!(controller.terminate(), Some(0));
        sleep(Duration::from_secs(1));
        assert_eq!(requests(&controller, &["watch", "list"])[settled..], [""; 0]);
    });
}
