//! Updates while the control plane, Prometheus and the network fail.

use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;

use crate::support::*;

#[test]
fn sixty_updates_end_rightly_through_outages_of_the_api_server_etcds_history_prometheus_and_the_network() {
    with_a_lab_of_its_own(|| {
        let relay = Relay::start();
        let controller = Controller::dedicated("outages", &format!("--server https://{}", relay.address));
        // The pauses spread the updates' second halves over all the faults.
        let fleet = Fleet::deploy("outages", 60, 12, |number| 2 + number * 3 / 2);
        let wait_for_request = |what: &str, since: Timestamp, verb: &str| {
            eventually(what, || {
                let mut sent = controller.audit().into_iter().filter(|entry| entry.time > since && entry.code < 300);
                sent.find(|entry| entry.verb == verb && entry.resource == "rollouts").ok_or_else(|| controller.log())
            })
        };

        fleet.update_only(..55);
        // Without the cache, a watch can resume only from what etcd has kept.
        LAB.restart_api_server(&["--watch-cache=false"]).unwrap();
        wait_for_request("it writes to the restarted server", Timestamp::now(), "patch");

        relay.set(Network::Cut);
        sleep(Duration::from_secs(3));
        LAB.compact_store().unwrap();
        let compacted = Timestamp::now();
        relay.set(Network::Sound);
        wait_for_request("it lists again", compacted, "list");

        LAB.without_prometheus(|| {
            // However long the faults before took, these are measured now.
            fleet.update_only(55..);
            wait_until("a measurement fails", || fleet.measurement_errors(), |errors| *errors > 0);
        })
        .unwrap();

        assert!(fleet.unfinished() > 0, "the updates ended before the faults did");
        relay.set(Network::Flaky);
        wait_until("ten connections break", || relay.pieces_lost(), |lost| *lost >= 10);
        fleet.wait_until_ended();
        relay.set(Network::Sound);
        fleet.assert_right_outcomes();
        println!("{} connections broke, and {} measurements failed", relay.pieces_lost(), fleet.measurement_errors());
    });
}

#[test]
fn an_abort_acts_after_etcd_is_restored_to_before_the_rollout_was_deleted() {
    with_a_lab_of_its_own(|| {
        let controller = Controller::dedicated("restore", "");
        let app = App::served_by(&controller, "restore");
        app.deploy_and_pause(4, pausing_at(&[50]));
        let pod_uids = app.pod_uids();
        LAB.back_up_store().unwrap();

        app.order("promote");
        app.wait_for_phase("Healthy");
        app.delete("Rollout", "web");
        app.wait_for_sizes("");
        LAB.restore_store().unwrap();
        assert_eq!((app.sizes().as_str(), app.pod_uids()), ("v1=2 v2=2", pod_uids));

        app.order("abort");
        app.wait_for_sizes("v1=4");
        assert_eq!(app.wait_for_abort()["abort"], true);
        assert_eq!(app.replica_sets().len(), 2);
    });
}
