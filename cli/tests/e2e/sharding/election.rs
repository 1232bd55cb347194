//! Leader election, against real Leases.

use std::thread::sleep;
use std::time::{Duration, Instant};

use futures::future::join_all;
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use serin_sharding::{Error, Locks};

use crate::support::*;

fn held_by_argo(renewed: &str) -> Value {
    json!({"holderIdentity": "argo_1", "leaseDurationSeconds": 5, "renewTime": renewed})
}

#[test]
fn a_thousand_races_for_an_expired_lease_each_have_one_winner() {
    let namespace = Namespace::new("races");
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let client = LAB.client().await.unwrap();
        let locks = |holder| Locks::new(client.clone(), &namespace.name, holder, Duration::from_secs(1));
        let (dead, rivals) = (locks("dead"), ["a", "b", "c"].map(|holder| (holder, locks(holder))));
        let race = async |number: usize| {
            let name = format!("race-{number}");
            dead.claim(&name, None, json!({})).await.unwrap();
            tokio::time::sleep(Duration::from_millis(1100)).await;
            // All have read it before any writes, which is the worst case.
            let seen = join_all(rivals.iter().map(|(_, locks)| locks.get(&name))).await;
            let claims = rivals.iter().zip(&seen).map(|((holder, locks), seen)| async {
                match locks.claim(&name, seen.as_ref().unwrap().as_ref(), json!({})).await {
                    Ok(_) => Some(*holder),
                    Err(Error::Outrun) => None,
                    Err(other) => panic!("{other}"),
                }
            });
            let winners: Vec<_> = join_all(claims).await.into_iter().flatten().collect();
            let stored = dead.get(&name).await.unwrap().unwrap().spec.unwrap();
            assert_eq!((winners, stored.lease_transitions), (vec![&*stored.holder_identity.unwrap()], Some(1)));
        };
        assert_eq!(stream::iter(0..1000).map(race).buffer_unordered(50).count().await, 1000);
    });
}

#[test]
fn a_standby_is_warm_and_silent_and_takes_over_from_a_clean_stop_without_waiting() {
    let instance = Instance::new("standby", "");
    // With this, only a release can hand over within the test's patience.
    let lasting = "--leader-election-lease-duration 1h";
    let (mut leader, standby) = (instance.start(None, lasting), instance.start(None, lasting));
    let app = App::served_by(&leader, "standby");
    let paused = app.deploy_and_pause(2, pausing_at(&[50]));
    assert_eq!(standby.writes(), []);
    assert!(leader.metrics().contains("rollout_info{") && !standby.metrics().contains("rollout_info{"));
    assert_eq!((standby.gauge("serin_shards_held"), standby.gauge("serin_shards_listed")), (0, 1));
    let lists = || standby.audit().iter().filter(|entry| entry.verb == "list" && entry.namespace.is_empty()).count();
    let lists_before = lists();

    assert_eq!(leader.terminate(), Some(0));
    assert_eq!(app.after_more_passes()["pauseConditions"], paused["pauseConditions"]);
    app.order("promote");
    app.wait_for_phase("Healthy");
    assert_eq!(lists(), lists_before);
    assert!(instance.holder_of(&instance.leader_lease()).ends_with("_serin,id=standby"));
    assert!([&leader, &standby].iter().flat_map(|replica| replica.audit()).all(|entry| entry.code != 403));
}

#[test]
fn argos_leases_are_respected_while_they_are_renewed_whatever_times_they_state() {
    let instance = Instance::new("skew", "--set leaderElection.unsuffixed=true");
    let (leases, unsuffixed) = (&instance.rights.namespace, "argo-rollouts-controller-lock");
    // No holder at all, as some tools leave it.
    leases.apply_json(&object("Lease", &instance.leader_lease(), json!({})));
    let renew = |time: String| leases.apply_json(&object("Lease", unsuffixed, held_by_argo(&time)));
    let mut renewals = (0..).map(|count| format!("2001-01-01T00:00:00.{count:06}Z"));
    leases.apply_json(&object("Lease", unsuffixed, json!({"holderIdentity": "argo_1", "leaseDurationSeconds": 3600})));
    let replica = instance.start(None, "--leader-election-unsuffixed");
    let app = App::served_by(&replica, "skew");
    app.add(rollout("web", 1, json!({})));

    let began = Instant::now();
    while began.elapsed() < LEASE_DURATION {
        renew(renewals.next().unwrap());
        sleep(Duration::from_millis(200));
    }
    assert!(instance.holder_of(&instance.leader_lease()).contains("_serin"));
    assert_eq!((instance.holder_of(unsuffixed), replica.writes()), ("argo_1".into(), vec![]));

    renew("2999-01-01T00:00:00.000000Z".into());
    app.wait_for_phase("Healthy");
    assert!(instance.holder_of(unsuffixed).contains("_serin"));
}

#[test]
fn a_leader_that_cannot_renew_stops_writing_before_its_successor_starts() {
    let instance = Instance::new("unrenewed", "");
    let (leader, standby) = (instance.start(None, ""), instance.start(None, ""));
    let app = App::served_by(&leader, "unrenewed");
    app.deploy(1, json!({}));

    // It can still write everything else, and is given a reason to all along.
    instance.rights.revoke_leases(&leader.user);
    let mut deadlines = 601..;
    eventually("the standby writes", || {
        app.edit(json!({"progressDeadlineSeconds": deadlines.next()}));
        if standby.writes().len() > 3 { Ok(()) } else { Err(standby.log()) }
    });
    let writes = checked_writes(&[&leader, &standby]);
    assert!(writes.iter().all(|write| !write.is_late()), "{writes:#?}");
    assert!(writes.is_sorted_by_key(|write| write.user == standby.user), "{writes:#?}");
    assert_eq!(leader.log().matches("lacks a right on Leases").count(), 1, "{}", leader.log());
}

#[test]
fn a_write_that_arrives_after_its_successors_changes_nothing() {
    let instance = Instance::new("late", "");
    let (leader, standby) = (instance.start(None, ""), instance.start(None, ""));
    let app = App::served_by(&leader, "late");
    app.deploy(2, json!({}));
    // Its next write needs an idle connection, since a new one would be held up in its handshake and carry nothing.
    app.wait_for_event("Rollout", "RolloutCompleted");
    wait_until_still(Duration::from_secs(2), || leader.audit().iter().filter(|it| it.resource != "leases").count());

    leader.set_cut_off(true);
    app.scale(1);
    app.wait_for_sizes("v1=1");
    app.scale(3);
    app.wait_for_sizes("v1=3");
    leader.set_cut_off(false);

    let late = eventually("the old leader's write arrives", || {
        let late = checked_writes(&[&leader, &standby]).into_iter().find(|write| write.is_late());
        late.ok_or_else(|| format!("{}{:?}", leader.log(), leader.audit()))
    });
    assert_eq!((&*late.user, &*late.entry.resource, late.entry.code), (&*leader.user, "replicasets", 422));
    assert_eq!(app.sizes(), "v1=3");
}

#[test]
fn the_lease_is_renewed_while_the_api_budget_is_spent() {
    let instance = Instance::new("spent", "");
    let (leader, standby) = (instance.start(None, "--qps 0.01 --burst 1"), instance.start(None, ""));
    App::served_by(&leader, "spent").add(rollout("web", 1, json!({})));
    let holder = instance.holder_of(&instance.leader_lease());
    sleep(LEASE_DURATION + Duration::from_secs(3));
    assert_eq!((leader.writes().len(), standby.writes().len()), (1, 0));
    assert_eq!(instance.holder_of(&instance.leader_lease()), holder);
    wait_for_shares(&[&leader], &[1]);
}

#[test]
fn what_keeps_an_election_from_starting_gives_one_message() {
    let refused = |user: &str, flags: &str, mentions: &[&str]| {
        DEFAULT_RIGHTS.grant(user);
        assert_refuses_to_start(user, flags, mentions);
    };
    refused("unleased", "--shards 4 --leader-elect=false", &["--shards needs Leases"]);
    refused("hasty", "--leader-elect --leader-election-renew-deadline 20s", &["renew-deadline must be less"]);
    refused("misnamed", "--leader-elect --leader-election-namespace a/b", &["--leader-election-namespace", "a/b"]);
    refused("unlisted", "--leader-elect --shards 4", &["cannot ", "with --shards also list and delete"]);
    let admin = format!("--kubeconfig {}", LAB.kubeconfig().display());
    let flags = format!("--leader-elect {admin} --leader-election-namespace absent");
    refused("homeless", &flags, &["no namespace \"absent\"", "--leader-elect=false"]);
}

#[test]
fn two_instance_ids_in_one_namespace_each_have_a_lease_and_both_work() {
    let rights = Rights::of_chart("pair", "--set instances[0].id=left,instances[1].id=right");
    let flags = format!("--leader-elect=true --leader-election-namespace {}", rights.namespace.name);
    let controllers = ["left", "right"].map(|id| rights.start(id, &flags));
    controllers.iter().for_each(|controller| drop(App::served_by(controller, "pair").deploy(1, json!({}))));
    let leases = rights.namespace.list("Lease");
    let names: Vec<_> = leases.iter().map(|lease| &lease["metadata"]["name"]).collect();
    assert_eq!(names, ["argo-rollouts-controller-lock-left", "argo-rollouts-controller-lock-right"]);
}
