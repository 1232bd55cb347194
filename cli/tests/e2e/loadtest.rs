//! Small load tests, each on a lab of its own. They assert outcomes and counts, and no times.

use std::time::Duration;

use serin_loadtest::{Contender, Figure, Noise, Outcome, Plan, Scenario, Setup, run, write_report};

use crate::support::*;

/// Returns the outcome, the report's table, and whether its checks passed.
fn play(plan: Plan, flags: &str) -> (Outcome, String, bool) {
    let out = tempfile::tempdir().unwrap();
    let args = ["controller", "--bind-address=127.0.0.1"].into_iter().chain(flags.split_whitespace());
    let serin = Contender { name: "serin".into(), program: SERIN.into(), args: args.map(Into::into).collect() };
    let outcome = run(&Setup::new(out.path().into(), Duration::from_secs(300)), &plan, &serin, 0).unwrap();
    let (table, passed) = write_report(out.path()).unwrap();
    (outcome, table, passed)
}

#[test]
fn a_storm_in_a_fleet_ends_rightly_with_few_requests() {
    let plan = Plan { rollouts: 60, with_pods: 30, storm: 10, idle_seconds: 2, ..Plan::new(Scenario::Storm) };

    let (outcome, table, passed) = play(plan, "");
    assert!(passed, "{table}");
    for figure in [Figure::StartWrites, Figure::IdleWrites, Figure::PauseQueries] {
        assert_eq!(outcome.figures[&figure], 0.0, "{figure:?} in {table}");
    }
    let storm = &outcome.requests["storm"];
    // Nine good versions pass two analyses of three queries each, and the bad one fails its first query.
    assert_eq!((storm["create replicasets"], storm["create analysisruns"]), (10, 19), "{table}");
    assert_eq!((storm["list pods"], outcome.figures[&Figure::Lists]), (9, 0.9), "{table}");
    assert!(outcome.figures[&Figure::Queries] >= 5.5, "{table}");
    assert!(outcome.figures[&Figure::Writes] <= 32.0, "{table}");
    assert!(outcome.figures.contains_key(&Figure::AbortSeconds), "{table}");
}

#[test]
fn replicas_share_storms_and_are_lost_without_harm() {
    let plan = Plan { rollouts: 20, storm: 6, ..Plan::new(Scenario::Replicas) };
    let flags =
        "--leader-election-lease-duration=6s --leader-election-renew-deadline=4s --leader-election-retry-period=1s";

    let (outcome, table, passed) = play(plan, flags);
    assert!(passed, "{table}");
    for figure in [Figure::RssOfFour, Figure::ShardStopGap, Figure::ShardKillGap, Figure::LeaderKillGap] {
        assert!(outcome.figures.contains_key(&figure), "{figure:?} in {table}");
    }
}

#[test]
fn scaled_objects_poll_without_writing_and_each_push_becomes_a_job() {
    let plan = Plan { rollouts: 10, storm: 5, idle_seconds: 1, ..Plan::new(Scenario::Scaling) };

    let (outcome, table, passed) = play(plan, "");
    assert!(passed && outcome.figures.contains_key(&Figure::PushP99), "{table}");
    assert_eq!((outcome.requests["start"]["patch deployments/scale"], outcome.figures[&Figure::IdleWrites]), (10, 0.0));
}

#[test]
fn a_job_set_restarts_with_one_delete_and_one_create_for_each_job() {
    let (outcome, table, passed) = play(Plan { rollouts: 30, ..Plan::new(Scenario::Jobset) }, "");
    assert!(passed && outcome.figures.contains_key(&Figure::RestartSeconds), "{table}");
    let counts = |phase: &str| ["delete jobs", "create jobs"].map(|request| outcome.requests[phase][request]);
    assert_eq!([counts("recreate"), counts("restart")], [[1, 1], [30, 30]], "{table}");
}

#[test]
fn runs_are_measured_beside_a_provider_that_hangs() {
    let plan = Plan { rollouts: 40, storm: 5, idle_seconds: 6, ..Plan::new(Scenario::HangingProvider) };

    let (outcome, ..) = play(plan, "");

    assert!(outcome.faults.is_empty() && outcome.figures[&Figure::RateBeside] > 0.0, "{:?}", outcome.faults);
}

fn assert_noisy_tenants_get_results(noise: Noise) {
    let plan = Plan { noise: Some(noise), idle_seconds: 1, ..Plan::new(Scenario::NoisyTenants) };

    let (outcome, table, _) = play(plan, "--leader-election-namespace=default");

    println!("{table}");
    // Times and RSS are meaningful only for an optimized build on an idle machine.
    assert!(outcome.faults.iter().all(|fault| fault.starts_with("over the limit")), "{:?}", outcome.faults);
    for figure in [Figure::PeakRss, Figure::LeaseLateness, Figure::SlowestAbort] {
        assert!(outcome.figures.contains_key(&figure), "{figure:?}");
    }
}

#[test]
fn every_noisy_tenant_gets_its_result_and_another_can_abort() {
    assert_noisy_tenants_get_results(Noise { multiplier: 0.01, memory_limit_mib: 0 });
}

#[test]
#[ignore = "a cgroup needs root"]
fn noisy_tenants_fit_in_the_memory_limit() {
    assert_noisy_tenants_get_results(Noise { multiplier: 0.3, memory_limit_mib: 512 });
}
