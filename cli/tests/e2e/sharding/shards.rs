//! Replicas that share a fleet, and lose each other in every way.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

const WITH_SHARDS: &str = "--set shards=16";

fn reported_rollouts(replica: &Replica) -> Vec<String> {
    replica.metrics().lines().filter(|line| line.starts_with("rollout_info{")).map(String::from).collect()
}

#[test]
fn updates_end_rightly_while_replicas_are_killed_frozen_cut_off_added_and_removed() {
    with_a_lab_of_its_own(|| {
        let instance = Instance::new("chaos", WITH_SHARDS);
        let start = || instance.start(Some(16), "");
        let (mut killed, frozen, cut_off) = (start(), start(), start());
        wait_for_shares(&[&killed, &frozen, &cut_off], &[5, 5, 6]);
        // The pauses spread the updates' second halves over all the faults.
        let fleet = Fleet::deploy("chaos", sized(48, 200), 40, |number| 62 - number * 5 % 61);
        let past_the_lease = LEASE_DURATION + Duration::from_secs(3);

        fleet.update();
        frozen.signal(Signal::STOP);
        sleep(past_the_lease);
        let mut resumed = vec![(&frozen.user, Timestamp::now())];
        frozen.signal(Signal::CONT);
        killed.kill();
        let mut removed = start();
        sleep(past_the_lease);
        cut_off.set_cut_off(true);
        sleep(past_the_lease);
        resumed.push((&cut_off.user, Timestamp::now()));
        cut_off.set_cut_off(false);
        let added = start();
        assert!(fleet.unfinished() > 0, "the updates ended before the faults did");
        assert_eq!(removed.terminate(), Some(0));

        fleet.wait_until_ended();
        fleet.assert_right_outcomes();
        wait_for_shares(&[&frozen, &cut_off, &added], &[5, 5, 6]);
        let replicas = [&killed, &frozen, &cut_off, &removed, &added];
        let writes = checked_writes(&replicas);
        assert!(replicas.iter().flat_map(|replica| replica.audit()).all(|entry| entry.code != 403));
        // What had been sent when the process or its network stood still arrives as that ends. Nothing follows it.
        let (late, mut objects): (Vec<_>, _) =
            (writes.iter().filter(|write| write.is_late()).collect(), HashSet::new());
        for write in &late {
            let was_in_flight = |(user, at): &(&String, Timestamp)| {
                **user == write.user && (*at..*at + TRANSIT).contains(&write.entry.time)
            };
            assert!(resumed.iter().any(was_in_flight), "sent after the deadline: {write:#?}");
            assert!(
                objects.insert((&write.user, &write.entry.resource, &write.entry.name)),
                "a second one: {write:#?}"
            );
        }
        let late: Vec<_> = late.iter().map(|write| (&write.user, write.entry.code)).collect();
        println!("{} writes; in flight across a fault, with their answers: {late:?}", writes.len());
    });
}

#[test]
fn shards_are_turned_on_changed_and_turned_off_in_the_middle_of_updates() {
    let instance = Instance::new("reshard", WITH_SHARDS);
    let mut generations = vec![[instance.start(None, ""), instance.start(None, "")]];
    let fleet = Fleet::deploy("reshard", 20, 10, |number| 2 + number * 2);
    fleet.update();
    for (shards, shares) in [(Some(4), [2, 2]), (Some(6), [3, 3]), (None, [0, 1])] {
        // As a Deployment does it: a new pod is ready before each old one is stopped.
        let new = generations.last_mut().unwrap().each_mut().map(|old| {
            let new = instance.start(shards, "");
            assert_eq!(new.writes(), [], "it wrote while the old replicas led");
            assert_eq!(old.terminate(), Some(0));
            new
        });
        wait_for_shares(&new.each_ref(), &shares);
        generations.push(new);
    }
    fleet.wait_until_ended();
    fleet.assert_right_outcomes();
    let writes = checked_writes(&generations.iter().flatten().collect::<Vec<_>>());
    assert!(writes.iter().all(|write| !write.is_late()));
}

#[test]
fn a_replica_keeps_only_its_share_and_serin_shards_tells_who_has_what() {
    let instance = Instance::new("share", WITH_SHARDS);
    let mut first = instance.start(Some(4), "");
    let apps: Vec<_> = (0..12).map(|_| App::served_by(&first, "share")).collect();
    apps.iter().for_each(|app| drop(app.deploy(1, json!({}))));
    let mut second = instance.start(Some(4), "");
    wait_for_shares(&[&first, &second], &[2, 2]);
    wait_until_equal("the first forgets what it gave away", || first.gauge("serin_shards_listed"), 2);
    let reported = [reported_rollouts(&first), reported_rollouts(&second)].concat();
    assert_eq!((reported.len(), reported.iter().collect::<HashSet<_>>().len()), (12, 12), "{reported:#?}");

    App::of_instance(Some("mistyped"), "share").add(rollout("stray", 1, json!({})));
    let rows = |words: [&str; 2]| -> Vec<Vec<String>> {
        let shown = apps[0].serin("shards --all").fails_with("no holder of a Lease serves");
        let rows = shown.lines().map(|line| line.split_whitespace().map(String::from).collect::<Vec<_>>());
        rows.filter(|row| words.iter().all(|word| row.iter().any(|cell| cell == word))).collect()
    };
    let seats = rows(["share", "live"]);
    assert_eq!((seats.len(), seats.iter().map(|row| row[7].parse::<usize>().unwrap()).sum()), (4, 12), "{seats:?}");
    assert_eq!(rows(["stray", "mistyped"]).len(), 1);
    assert_eq!(rows(["Rollout", "share"]).len(), 0);

    // What was deleted and scaled while a shard was elsewhere is seen when it comes back.
    apps[..6].iter().for_each(|app| app.delete("Rollout", "web"));
    assert_eq!(second.terminate(), Some(0));
    apps[6..].iter().for_each(|app| app.scale(2));
    apps[6..].iter().for_each(|app| app.wait_for_sizes("v1=2"));
    wait_for_shares(&[&first], &[4]);
    assert_eq!(reported_rollouts(&first).len(), 6);
    let mut lists = first.audit();
    lists.retain(|entry| entry.verb == "list" && entry.resource == "rollouts" && entry.namespace.is_empty());
    assert_eq!(lists.len(), 1, "a shard is gained without listing the cluster");
    assert_eq!(first.terminate(), Some(0));
    assert_eq!(rows(["Rollout", "share"]).len(), 6);
}
