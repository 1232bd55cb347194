//! A promotion's wait for the background analysis.

use serin_simulator::{Background, Outage};

use super::pod_health::play_phases;
use super::*;

fn build_app(steps: &[Step]) -> App {
    App { steps: steps.to_vec(), background: Some(Background::Brief), ..App::default() }
}

fn start_provider_outage(outage: Outage, seconds: u64) -> Action {
    Action::Fault(Fault::Provider(outage, Duration::from_secs(seconds)))
}

#[test]
fn the_canary_keeps_its_weight_until_the_first_result() {
    let actions =
        vec![start_provider_outage(Outage::ProviderHangs, 5), image(Image::V2), wait(20), Action::Look, Action::Settle];
    for (steps, waiting_step) in
        [(vec![Step::Weight(25), Step::Pause(Some(2))], 1), (vec![Step::Weight(25), Step::Weight(100)], 0)]
    {
        let outcome = play(&History { seed: 0, app: build_app(&steps), actions: actions.clone() }, true);
        assert!(outcome.broken_promise.is_none(), "{}", outcome.transcript);
        assert!(outcome.summaries[0].starts_with(&format!("Progressing at {waiting_step}; v1=3 v2=1;")), "{outcome:?}");
        assert!(outcome.summaries[1].starts_with("Healthy"), "{outcome:?}");
    }
}

#[test]
fn with_no_data_the_wait_ends_in_a_pause_from_which_one_promotion_goes_on() {
    let actions = [
        start_provider_outage(Outage::ProviderHasNoData, 5000),
        image(Image::V2),
        wait(100),
        Action::Look,
        Action::Settle,
        Action::User(Order::Promote),
        Action::Settle,
    ];
    for steps in [&[][..], &[Step::Weight(25)], &[Step::Weight(25), Step::Pause(Some(2))]] {
        for background in [Background::Brief, Background::Lasting] {
            let app = App { background: Some(background), ..build_app(steps) };
            assert_eq!(play_phases(app, &actions), ["Progressing", "Paused", "Healthy"]);
        }
    }
}

#[test]
fn a_success_from_before_the_canary_served_promotes_nothing() {
    // `Lasting` is measured again in the same run. `Brief` has ended during the first pause, and needs another.
    for (background, expected_run_count) in [(Background::Lasting, 1), (Background::Brief, 2)] {
        let app = App { background: Some(background), ..build_app(&[Step::Pause(Some(100)), Step::Weight(25)]) };
        let release = [image(Image::V2), wait(130), Action::Look];
        let failure = [&release[..], &[start_provider_outage(Outage::ProviderFails, 500), Action::Settle]].concat();
        assert_eq!(play_phases(app.clone(), &failure), ["Progressing", "aborted"]);

        let outcome =
            play(&History { seed: 0, app, actions: [&release[..], &[wait(40), Action::Look]].concat() }, true);
        assert!(outcome.broken_promise.is_none(), "{}", outcome.transcript);
        let summary = &outcome.summaries[1];
        assert!(summary.starts_with("Healthy"), "{}", outcome.transcript);
        assert_eq!(summary.matches("v2/").count(), expected_run_count, "{summary}");
    }
}

#[test]
fn resuming_at_full_weight_creates_no_run() {
    let outage = start_provider_outage(Outage::ProviderHasNoData, 5000);
    let actions = vec![outage, image(Image::V2), Action::Settle, Action::User(Order::Promote), Action::Settle];
    let outcome = play(&History { seed: 0, app: build_app(&[]), actions }, true);
    assert!(outcome.broken_promise.is_none(), "{}", outcome.transcript);
    let summary = &outcome.summaries[1];
    assert!(summary.starts_with("Healthy") && summary.matches("v2/").count() == 1, "{summary}");
}
