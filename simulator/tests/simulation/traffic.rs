//! Routed canaries: random histories, and the ways in which users' routed canaries are known to have lost requests.

use serin_simulator::{Action, App, History, Image, Order, Router, Routing, Step, campaign, play};
use strum::IntoEnumIterator;

use crate::{assert_any_fault_is_invisible, image, scale, wait};

const PROMOTE: Action = Action::User(Order::Promote);

pub fn paused_at(weight: i64, router: Router, is_dynamic: bool) -> App {
    App {
        steps: vec![Step::Weight(weight), Step::Pause(None)],
        background: None,
        has_services: router != Router::IstioSubsets,
        routing: Some(Routing { is_dynamic, ..Routing::by(router) }),
        ..App::default()
    }
}

/// Returns the summaries, and the controller's writes since the user's last order.
#[track_caller]
pub fn outcome(app: App, actions: &[Action]) -> (Vec<String>, String) {
    let outcome = play(&History { seed: 0, app, actions: actions.to_vec() }, true);
    assert!(outcome.broken_promise.is_none(), "{}", outcome.transcript);
    let (played, _) = outcome.transcript.split_once("the faults end").unwrap();
    let writes = played.rsplit("user: ").next().unwrap().lines().filter(|line| line.contains("controller"));
    (outcome.summaries, writes.collect::<Vec<_>>().join("\n"))
}

/// Each first appears after the one before.
#[track_caller]
fn assert_in_order(writes: &str, parts: &[&str]) {
    let positions: Vec<_> =
        parts.iter().map(|part| writes.find(part).unwrap_or_else(|| panic!("no {part}:\n{writes}"))).collect();
    assert!(positions.is_sorted(), "{parts:?} in\n{writes}");
}

#[test]
fn random_histories_keep_every_promise_and_reach_everything() {
    let (coverage, failures) = campaign(History::random_with_router, 0..300, 2, |_| {});
    assert!(failures.is_empty(), "{}", failures.iter().map(ToString::to_string).collect::<String>());
    assert_eq!(coverage.never_reached(), [""; 0], "{coverage}");
}

#[test]
fn a_fault_at_any_write_is_invisible() {
    let app = App { replicas: 2, ..paused_at(50, Router::Gateway, true) };
    let expected =
        ["Paused at 1; v1=1 v2=1; stable:v1 canary:v2 at 50", "Healthy at 2; v1=0 v2=2; stable:v2 canary:v2 at 0"];
    assert_any_fault_is_invisible(&History::script(app, [Order::SetImage(Image::V2), Order::Promote]), &expected);
}

#[test]
fn under_a_third_version_stable_regrows_before_it_gets_the_traffic_back() {
    let actions = [image(Image::V2), Action::Settle, image(Image::V3), Action::Settle];
    let (states, writes) = outcome(paused_at(75, Router::Gateway, true), &actions);
    assert_eq!(states[0], "Paused at 1; v1=1 v2=3; stable:v1 canary:v2 at 75");
    assert_in_order(&writes, &["replicas=4", "weight:100", "patch Service canary", "replicas=0", "weight:75"]);
    assert_eq!(states[1], "Paused at 1; v1=1 v2=0 v3=3; stable:v1 canary:v3 at 75");
}

#[test]
fn a_rollback_to_stable_waits_for_its_pods_too() {
    let slow_stable = [image(Image::Slow), Action::Settle, PROMOTE, Action::Settle, image(Image::V2), Action::Settle];
    let rollback = [image(Image::Slow), wait(20), Action::Look, Action::Settle];
    let (states, _) = outcome(paused_at(90, Router::Nginx, true), &[&slow_stable[..], &rollback].concat());
    assert_eq!(states[3], "Progressing at 2; slow=4 v1=0 v2=3; stable:slow canary:v2 at 75");
    assert_eq!(states[4], "Healthy at 2; slow=4 v1=0 v2=0; stable:slow canary:slow at 0");
}

#[test]
fn a_superseded_canary_keeps_its_pods_while_a_subset_selects_it() {
    let slow_stable = [image(Image::Slow), Action::Settle, PROMOTE, Action::Settle, image(Image::V2), Action::Settle];
    // The fifth stable pod takes 25 s to start.
    let superseded = [scale(5), image(Image::V3), wait(20), Action::Look, Action::Settle];
    let (states, _) = outcome(paused_at(20, Router::IstioSubsets, false), &[&slow_stable[..], &superseded].concat());
    assert_eq!(states[3], "Progressing at 0; slow=5 v1=0 v2=1 v3=1; stable:slow canary:v2 at 20");
    assert_eq!(states[4], "Paused at 1; slow=5 v1=0 v2=0 v3=1; stable:slow canary:v3 at 20");
}

#[test]
fn the_weight_goes_to_zero_before_a_selector_moves() {
    for (router, route, selector) in [
        (Router::IstioSubsets, "patch VirtualService", "patch DestinationRule"),
        (Router::Nginx, "patch Ingress", "patch Service"),
    ] {
        let actions = [image(Image::V2), Action::Settle, image(Image::Unpullable), Action::Settle];
        let (states, writes) = outcome(paused_at(5, router, false), &actions);
        assert_in_order(&writes, &[route, selector, "replicas=0"]);
        assert_eq!(states[1], "Degraded at 0; unpullable=1 v1=4 v2=0; stable:v1 canary:v1 at 0");
    }
}

#[test]
fn the_last_stable_pods_stay_for_the_drain_period() {
    let actions = [image(Image::V2), wait(9), Action::Look, wait(3), Action::Look];
    let (states, _) = outcome(paused_at(100, Router::Nginx, true), &actions);
    assert_eq!(
        states,
        [
            "Progressing at 0; v1=4 v2=4; stable:v1 canary:v2 at 100",
            "Paused at 1; v1=0 v2=4; stable:v1 canary:v2 at 100"
        ]
    );
}

#[test]
fn stable_is_not_scaled_down_while_a_canary_pod_is_unready() {
    let actions = [image(Image::Slow), Action::Settle, PROMOTE, wait(20), Action::Look];
    let (states, _) = outcome(paused_at(75, Router::Gateway, true), &actions);
    assert_eq!(states[1], "Progressing at 2; slow=4 v1=1; stable:v1 canary:slow at 75");
}

#[test]
fn with_a_surge_limit_the_canary_grows_five_pods_at_a_time() {
    let routing = Some(Routing { limits_surge: true, ..Routing::by(Router::Nginx) });
    let app = App { replicas: 100, limits: [5.into(), 0.into()], routing, ..paused_at(50, Router::Nginx, false) };
    let (_, writes) = outcome(app, &[image(Image::V2), Action::Settle]);
    let sizes = writes.lines().filter_map(|line| line.split_once(" replicas=")?.1.strip_suffix(": ok")?.parse().ok());
    assert_eq!(sizes.collect::<Vec<i64>>(), (5..=50).step_by(5).collect::<Vec<_>>());
}

#[test]
fn old_and_aborted_versions_keep_their_pods_for_their_delay() {
    for router in Router::iter() {
        let sizes_after = |order| {
            let actions =
                [image(Image::V2), Action::Settle, Action::User(order), wait(25), Action::Look, wait(60), Action::Look];
            let (states, _) = outcome(paused_at(50, router, false), &actions);
            [1, 2].map(|at| states[at].split("; ").nth(1).unwrap().to_owned())
        };
        assert_eq!(sizes_after(Order::Promote), ["v1=4 v2=4", "v1=0 v2=4"], "{router:?}");
        assert_eq!(sizes_after(Order::Abort), ["v1=4 v2=2", "v1=4 v2=0"], "{router:?}");
    }
}

#[test]
fn set_canary_scale_chooses_the_pods_and_a_header_route_needs_some() {
    let pause = Step::Pause(None);
    let steps = vec![Step::Scale(1), Step::Header(true), Step::Weight(50), pause, Step::Scale(0), pause];
    let app = App { steps, ..paused_at(0, Router::IstioSubsets, false) };
    let (states, _) = outcome(app, &[image(Image::V2), Action::Settle, PROMOTE, Action::Settle]);
    assert_eq!(states[0], "Paused at 3; v1=4 v2=1; stable:v1 canary:v2 at 50 and by header");
    assert_eq!(states[1], "Paused at 5; v1=4 v2=0; stable:v1 canary:v1 at 0");
}

#[test]
fn a_fix_for_a_first_version_that_never_started_goes_through_its_steps() {
    for router in [Router::Nginx, Router::IstioSubsets] {
        let first = [Action::User(Order::Recreate(Image::Unpullable))];
        let fix = [Action::Settle, image(Image::V2), Action::Settle, PROMOTE, Action::Settle];
        let (states, _) = outcome(paused_at(25, router, false), &[&first[..], &fix].concat());
        assert!(states[1].starts_with("Paused at 1; unpullable=4 v2=1"), "{states:?}");
        assert_eq!(states[2], "Healthy at 2; unpullable=0 v2=4; stable:v2 canary:v2 at 0");
    }
}

#[test]
fn a_header_route_on_a_ping_pong_pair_waits_only_for_the_drain_period() {
    let steps = vec![Step::Scale(1), Step::Header(true), Step::Pause(None)];
    let (states, _) =
        outcome(App { steps, ..paused_at(0, Router::AlbPingPong, false) }, &[image(Image::V2), wait(12), Action::Look]);
    assert_eq!(states, ["Paused at 2; v1=4 v2=1; stable:v1 canary:v2 at 0 and by header"]);
}

#[test]
fn a_canary_service_that_has_just_left_another_version_gets_no_weight_yet() {
    let routing = Some(Routing { limits_surge: true, ..Routing::by(Router::Nginx) });
    let moment = Action::Wait(std::time::Duration::from_millis(300));
    let actions = [image(Image::V2), moment, image(Image::V3), wait(5), Action::Look];
    let (states, _) = outcome(App { routing, ..paused_at(75, Router::Nginx, false) }, &actions);
    assert_eq!(states, ["Progressing at 0; v1=4 v2=2 v3=3; stable:v1 canary:v1 at 0"]);
}

#[test]
fn with_a_service_missing_more_replicas_cost_the_canary_no_pod_and_a_lost_canary_is_made_up_for() {
    let steps = vec![Step::Weight(75), Step::Pause(None), Step::Weight(5), Step::Pause(None)];
    let lowered = [
        image(Image::V2),
        Action::Settle,
        PROMOTE,
        wait(2),
        Action::User(Order::DeleteService),
        scale(5),
        Action::Settle,
    ];
    let (states, _) = outcome(App { steps, ..paused_at(0, Router::Nginx, false) }, &lowered);
    assert_eq!(states[1], "Degraded at 2; v1=5 v2=3; stable:v1 at 5");

    let lost = [Action::User(Order::DeleteService), wait(1), Action::User(Order::DeleteNewSet)];
    let actions = [&[image(Image::V2), Action::Settle], &lost[..], &[Action::Settle]].concat();
    let (states, _) = outcome(paused_at(75, Router::Nginx, true), &actions);
    assert!(states[1].starts_with("Degraded at 1; v1=4;"), "{states:?}");
}

#[test]
fn blue_green_begins_only_once_stable_has_its_pods_and_the_weight_has_drained() {
    let switch = [Action::User(Order::SwitchToBlueGreen), wait(8), Action::Look, Action::Settle];
    let actions = [&[image(Image::V2), Action::Settle], &switch[..]].concat();
    let (states, writes) = outcome(paused_at(50, Router::Gateway, true), &actions);
    assert_in_order(&writes, &["replicas=4", "patch HTTPRoute", "applied-routing:null", "activeSelector"]);
    assert!(states[1].contains("v1=4 v2=2") && states[2].contains("v1=4 v2=4"), "{states:?}");
}

#[test]
fn an_abort_empties_the_canary_with_a_second_route_deleted() {
    for router in [Router::Gateway, Router::Nginx] {
        let orders = [Order::SetImage(Image::V2), Order::AddSecondRoute, Order::DeleteSecondRoute, Order::Abort];
        let history = History::script(paused_at(50, router, true), orders);
        let (states, _) = outcome(history.app, &history.actions);
        assert_eq!(states[3], "Degraded at 0, aborted; v1=4 v2=0; stable:v1 canary:v1 at 0", "{router:?}");
    }
}
