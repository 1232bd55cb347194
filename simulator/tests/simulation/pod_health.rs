//! The pod health check, and the progress deadline beside it.

use serin_simulator::{BlueGreen, Features, Router, Routing};

use super::*;

/// Half of the pods for a minute and a half, with no analysis.
fn build_canary() -> App {
    App { steps: vec![Step::Weight(50), Step::Pause(Some(90))], background: None, ..App::default() }
}

fn build_blue_green(strategy: BlueGreen) -> App {
    App { features: Features { blue_green: Some(strategy), ..Features::default() }, ..build_canary() }
}

fn build_apps() -> [App; 3] {
    let routing = Routing { router: Router::Gateway, is_dynamic: false, limits_surge: false, delay_seconds: None };
    [
        build_canary(),
        App { routing: Some(routing), ..build_canary() },
        build_blue_green(BlueGreen { pause_seconds: Some(90), ..BlueGreen::default() }),
    ]
}

/// The phase at each `Look` and `Settle`, such as `Paused` or `aborted`.
#[track_caller]
pub fn play_phases(app: App, actions: &[Action]) -> Vec<String> {
    let outcome = play(&History { seed: 0, app, actions: actions.to_vec() }, true);
    assert!(outcome.broken_promise.is_none(), "{}", outcome.transcript);
    println!("{}", outcome.transcript);
    let get_phase = |summary: &String| match summary.contains("aborted") {
        true => "aborted".into(),
        false => summary.split(' ').next().unwrap().to_owned(),
    };
    outcome.summaries.iter().map(get_phase).collect()
}

fn start_outage(seconds: u64) -> Action {
    Action::Fault(Fault::SharedOutage(Duration::from_secs(seconds)))
}

#[test]
fn crash_loops_and_flapping_are_aborted_within_90_seconds_in_every_strategy() {
    for app in build_apps() {
        for bad_image in [Image::Failing, Image::Flapping] {
            assert_eq!(play_phases(app.clone(), &[image(bad_image), wait(89), Action::Look]), ["aborted"]);
        }
    }
}

#[test]
fn failure_counts_survive_crashes_of_the_controller() {
    let crashes = (0..12).flat_map(|_| [wait(7), Action::Fault(Fault::Crash)]);
    let actions: Vec<_> = [image(Image::Flapping)].into_iter().chain(crashes).chain([Action::Look]).collect();
    assert_eq!(play_phases(build_canary(), &actions), ["aborted"]);
}

#[test]
fn evictions_and_lost_nodes_neither_hold_nor_abort() {
    let faults = (0..10)
        .flat_map(|_| [wait(8), Action::Fault(Fault::LosePod), Action::Fault(Fault::LoseNode(Duration::from_secs(5)))]);
    let actions: Vec<_> = [image(Image::V2)].into_iter().chain(faults).chain([wait(55), Action::Look]).collect();
    for app in build_apps() {
        assert_eq!(play_phases(app, &actions), ["Healthy"]);
    }
}

#[test]
fn an_outage_of_both_versions_holds_the_update_past_its_deadline_and_never_aborts_it() {
    let actions = [image(Image::V2), wait(80), start_outage(5), wait(55), Action::Look, Action::Settle];
    for app in build_apps() {
        let app = App { replicas: 8, deadline_seconds: 20, aborts_at_deadline: true, ..app };
        assert_eq!(play_phases(app, &actions), ["Progressing", "Healthy"]);
    }
}

#[test]
fn a_promotion_during_a_hold_is_kept_and_a_full_one_overrides_it() {
    let app = App { steps: vec![Step::Weight(50), Step::Pause(None)], ..build_canary() };
    for (order, expected) in [(Order::Promote, "Progressing"), (Order::PromoteFully, "Healthy")] {
        let actions = [
            image(Image::V2),
            wait(5),
            start_outage(5),
            wait(20),
            Action::User(order),
            wait(5),
            Action::Look,
            Action::Settle,
        ];
        assert_eq!(play_phases(app.clone(), &actions), [expected, "Healthy"]);
    }
}

#[test]
fn a_retry_of_a_version_that_still_fails_is_aborted_again() {
    let retry = Action::User(Order::Retry);
    let actions =
        [image(Image::Flapping), wait(45), Action::Look, retry, wait(2), Action::Look, wait(60), Action::Look];
    for app in build_apps() {
        let phases = play_phases(app, &actions);
        assert!(phases[0] == "aborted" && phases[1] != "aborted" && phases[2] == "aborted", "{phases:?}");
    }
}

#[test]
fn a_long_outage_holds_the_update_until_the_pods_recover() {
    let actions = [image(Image::V2), wait(10), start_outage(300), wait(290), Action::Look, wait(100), Action::Look];
    let app = App { deadline_seconds: 20, aborts_at_deadline: true, ..build_canary() };
    assert_eq!(play_phases(app, &actions), ["Progressing", "Healthy"]);
}

#[test]
fn time_at_zero_replicas_does_not_end_a_hold() {
    let app = App { replicas: 1, steps: vec![Step::Weight(50), Step::Pause(Some(8))], ..build_canary() };
    let actions =
        [image(Image::Flapping), wait(6), scale(0), wait(300), Action::Look, scale(1), wait(90), Action::Look];
    assert_eq!(play_phases(app, &actions), ["Progressing", "aborted"]);
}

#[test]
fn edited_steps_reset_the_counts_of_an_aborted_update() {
    let edit = Action::User(Order::EditSteps(vec![Step::Weight(25), Step::Pause(None)]));
    let actions = [image(Image::Flapping), wait(45), Action::Look, edit, wait(20), Action::Look];
    assert_eq!(play_phases(build_canary(), &actions), ["aborted", "Progressing"]);
}

#[test]
fn a_first_deploy_that_never_worked_does_not_skip_its_gates() {
    let app = App { features: Features { rollback_window: 2, ..Features::default() }, ..build_canary() };
    let first_deploy = [Action::User(Order::Recreate(Image::Failing)), wait(5)];
    let fix = [image(Image::V2), wait(5), Action::User(Order::PromoteFully), wait(5), Action::Look];
    let actions = [&first_deploy[..], &fix, &[image(Image::Failing), wait(90), Action::Look]].concat();
    assert_eq!(play_phases(app, &actions), ["Healthy", "aborted"]);
}

#[test]
fn a_rollback_that_skips_its_gates_is_still_checked() {
    let strategy = BlueGreen { pause_seconds: Some(0), delay_seconds: Some(300), ..BlueGreen::default() };
    let release = [image(Image::Flapping), wait(1), Action::Look, image(Image::V1), wait(5), Action::Look];
    let actions = [&release[..], &[image(Image::Flapping), wait(90), Action::Look]].concat();
    assert_eq!(play_phases(build_blue_green(strategy), &actions), ["Healthy", "Healthy", "aborted"]);
}

#[test]
fn stable_loses_no_more_pods_while_the_new_ones_keep_failing() {
    let app = App { replicas: 40, steps: Vec::new(), ..build_canary() };
    let actions = vec![image(Image::Flapping), wait(7), Action::Look, wait(10), Action::Look];
    let outcome = play(&History { seed: 0, app, actions }, true);
    assert!(outcome.summaries[0].contains(" v1=") && outcome.summaries[0] == outcome.summaries[1], "{outcome:?}");
}

#[test]
fn blue_greens_deadline_fires_while_an_earlier_version_awaits_its_scale_down() {
    let strategy = BlueGreen { pause_seconds: Some(0), delay_seconds: Some(300), ..BlueGreen::default() };
    let app = App { deadline_seconds: 8, aborts_at_deadline: true, ..build_blue_green(strategy) };
    let actions = [image(Image::V2), wait(5), Action::Look, image(Image::Unpullable), wait(10), Action::Look];
    assert_eq!(play_phases(app, &actions), ["Healthy", "aborted"]);
}

#[test]
fn blue_greens_analyses_do_not_count_toward_the_deadline() {
    let app = build_blue_green(BlueGreen { pause_seconds: Some(0), analyses: [true; 2], ..BlueGreen::default() });
    let features = Features { uses_jobs: true, ..app.features };
    let app = App { deadline_seconds: 2, aborts_at_deadline: true, features, ..app };
    assert_eq!(play_phases(app, &[image(Image::V2), Action::Settle]), ["Healthy"]);
}

/// Plays a half-hour canary in which every pod of both versions is OOM-killed once an hour on average.
fn is_aborted_by_chance(seed: u64, replicas: i64, weight: i64) -> bool {
    const SECONDS: i64 = 1800;
    let random = &mut fastrand::Rng::with_seed(seed);
    let (mut actions, mut elapsed) = (vec![image(Image::V2)], 0.0);
    loop {
        let gap = -(1.0 - random.f64()).ln() * 3600.0 / replicas as f64;
        elapsed += gap;
        if elapsed > SECONDS as f64 {
            break;
        }
        actions.extend([Action::Wait(Duration::from_secs_f64(gap)), Action::Fault(Fault::CrashPod)]);
    }
    actions.extend([wait(SECONDS as u64), Action::Settle]);
    let steps = vec![Step::Weight(weight), Step::Pause(Some(SECONDS))];
    let app = App { replicas, steps, limits: ["25%".into(), "25%".into()], ..build_canary() };
    let outcome = play(&History { seed, app, actions }, false);
    assert_eq!(outcome.broken_promise, None, "seed {seed}");
    !outcome.summaries[0].starts_with("Healthy")
}

/// `rates.rs` in the controller has the same bound on far more updates, for the statistical test alone.
#[test]
fn at_most_one_percent_of_updates_are_aborted_when_both_versions_fail_alike() {
    let scale = if std::env::var_os("SERIN_TEST_FULL_SIZE").is_some() { 20 } else { 1 };
    // 1, 5, 20 and 200 canary pods.
    for (replicas, weight, update_count) in [(5, 20, 20), (10, 50, 10), (22, 91, 5), (250, 80, 1)] {
        let update_count = update_count * scale;
        let abort_count = (0..update_count).filter(|seed| is_aborted_by_chance(*seed, replicas, weight)).count();
        println!("{abort_count} of {update_count} updates of {replicas} pods were aborted");
        assert!(abort_count as u64 * 100 <= update_count);
    }
}

fn build_dynamic_routing() -> Routing {
    Routing { router: Router::Gateway, is_dynamic: true, limits_surge: false, delay_seconds: None }
}

/// Stable has no pods during the pause.
fn build_full_weight_apps() -> [App; 2] {
    let app = App { steps: vec![Step::Weight(100), Step::Pause(Some(200))], ..build_canary() };
    [app.clone(), App { routing: Some(build_dynamic_routing()), ..app }]
}

#[test]
fn an_outage_that_begins_at_full_weight_does_not_abort_the_update() {
    for app in build_full_weight_apps() {
        for seconds in [5, 300] {
            let actions = [image(Image::V2), wait(60), start_outage(seconds), wait(50), Action::Look, Action::Settle];
            assert_eq!(play_phases(app.clone(), &actions), ["Paused", "Healthy"]);
        }
    }
}

#[test]
fn a_version_that_fails_at_full_weight_is_aborted() {
    for app in build_full_weight_apps() {
        assert_eq!(play_phases(app, &[image(Image::Flapping), wait(89), Action::Look]), ["aborted"]);
    }
}

#[test]
fn dynamic_stable_scale_takes_no_pods_from_stable_during_a_hold() {
    let app = App { routing: Some(build_dynamic_routing()), ..build_canary() };
    let actions = vec![image(Image::V2), wait(3), start_outage(1), wait(50), Action::Look, wait(60), Action::Look];
    let outcome = play(&History { seed: 0, app, actions }, true);
    assert!(outcome.broken_promise.is_none(), "{}", outcome.transcript);
    assert!(outcome.summaries[0].contains("v1=4") && outcome.summaries[1].contains("v1=2"), "{:?}", outcome.summaries);
}
