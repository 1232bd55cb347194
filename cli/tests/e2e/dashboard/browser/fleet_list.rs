//! The fleet list: its search, long names, messages and addresses.

use serde_json::json;

use crate::dashboard::Dashboard;
use crate::dashboard::fleet::{self, State};
use crate::dashboard::screenshots::capture;
use crate::dashboard::webdriver::Browser;
use crate::support::*;

/// Returns the names of the Rollouts that match `query`.
fn search(browser: &Browser, query: &str) -> String {
    let input = "document.querySelector('[type=search]')";
    browser.evaluate(&format!("Object.assign({input}, {{value: {}}}).dispatchEvent(new Event('input'))", json!(query)));
    let mut names: Vec<_> = browser.text(".cell-rollout strong").lines().map(String::from).collect();
    names.sort();
    names.join(" ")
}

#[test]
#[ignore = "needs Chromium"]
fn the_search_finds_every_visible_word_and_survives_a_link() {
    let namespace = Namespace::new("search");
    for (name, state, seed) in [
        ("cart", State::Aborted, 1),
        ("mail", State::Stuck, 2),
        ("blog", State::Waiting, 3),
        ("feed", State::Moving(1), 4),
    ] {
        fleet::add(&namespace, name, &state, seed);
    }
    namespace.apply_json(&merged(blue_green(2, json!({})), instance_label("nobody")));
    report_phase(&namespace, "Healthy", "");
    let (dashboard, browser) = (Dashboard::start(""), Browser::start());
    browser.open(&dashboard.build_link(&format!("{}/", namespace.name)));
    browser.wait_for(".tally", "5 of");

    for (query, expected) in [
        ("degraded", "cart mail"),
        ("-degraded", "blog feed web"),
        ("blue-green", "web"),
        ("awaiting", "blog"),
        ("in progress -timed", ""),
        ("update stopped", "cart"),
    ] {
        assert_eq!(search(&browser, query), expected, "{query}");
    }
    search(&browser, "");
    // An age in seconds is left out, since it may have advanced since the row was rendered.
    let unfound_rows = browser.evaluate(
        "[...document.querySelectorAll('.rows li')].map(item => [item.dataset.key, item.innerText]).filter(([key, text]) => {
            Object.assign(document.querySelector('[type=search]'), {value: text.replace(/\\s\\d+s$/, '').replace(/\\s+/g, ' ')}).dispatchEvent(new Event('input'));
            return document.querySelector('.rows li')?.dataset.key !== key;
        })",
    );
    assert_eq!(unfound_rows, json!([]));

    let root = dashboard.url.trim_end_matches('/');
    for path in [format!("/{0}?q=blog", namespace.name), format!("?namespace={}&q=blog", namespace.name)] {
        browser.open(&format!("{root}{path}"));
        browser.wait_for(".tally", "1 of");
        assert_eq!(browser.text(".cell-rollout strong"), "blog");
    }
    browser.open(&format!("{root}/rollout/{}/blog/", namespace.name));
    browser.wait_for("h1", "blog");
    browser.assert_clean();
    browser.open(&format!("{root}/no/such/page"));
    browser.wait_for("body", "The dashboard is at /rollouts/");
}

#[test]
#[ignore = "needs Chromium"]
fn long_names_are_shown_in_full_at_every_width() {
    let namespace = Namespace::new("long-names");
    for number in 0..40 {
        let name = match number % 4 {
            0 => format!("app-{number:02}"),
            1 => format!("payments-reconciliation-{number:02}-worker-for-european-marketplaces-v2"),
            _ => format!("payments-reconciliation-worker-{number:02}"),
        };
        fleet::add(&namespace, &name, if number < 3 { &State::Aborted } else { &State::Healthy }, number);
    }
    let (dashboard, browser) = (Dashboard::start(&format!("--namespace {}", namespace.name)), Browser::start());
    browser.open(&dashboard.build_link(""));
    browser.wait_for(".tally", "40 Rollouts");
    capture(&browser, "long-names", Some(700));
    let find_clipped_rows = "[...document.querySelectorAll('.rows li')].filter(item => {
        const range = new Range();
        range.selectNodeContents(item.querySelector('.cell-rollout'));
        const [text, cell, row] = [range, item.querySelector('.cell-rollout'), item].map(box => box.getBoundingClientRect());
        const next = item.nextElementSibling?.getBoundingClientRect().top ?? item.parentNode.getBoundingClientRect().bottom;
        const isAdjacent = item.nextElementSibling || item.ariaPosInSet === item.ariaSetSize;
        return text.right > cell.right + 1 || text.bottom > row.bottom || (isAdjacent && Math.abs(next - row.bottom) > 1);
    }).map(item => item.dataset.key)";
    for width in [320, 700, 1100, 1920] {
        browser.resize(width, 600);
        for position in ["0", "document.body.scrollHeight"] {
            browser.evaluate(&format!("scrollTo(0, {position})"));
            browser.evaluate("new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(resolve)))");
            assert_eq!(browser.evaluate(find_clipped_rows), json!([]), "width {width}, scrolled to {position}");
        }
        browser.wait_for(".rows", "worker-39");
    }
    browser.assert_clean();
}

#[test]
#[ignore = "needs Chromium"]
fn the_list_and_the_page_lead_with_the_cause_of_an_abort() {
    let namespace = Namespace::new("abort-cause");
    fleet::add(&namespace, "web", &State::Aborted, 1);
    let (dashboard, browser) = (Dashboard::start(&format!("--namespace {}", namespace.name)), Browser::start());
    let metric = r#"Metric "x" assessed Failed due to failed (1) > failureLimit (0)"#;
    let pod = "ontainer web of pod shop-5d8f-x2k exited with code 137 (OOMKilled); 3 failures in 2 new pods";
    let (stage, aborted) = ("Step-based analysis phase error/failed", "Rollout aborted update to revision 3");
    for (message, expected_in_list, expected_on_page) in [
        (format!("{aborted}: {stage}: {metric}"), metric.to_owned(), metric.to_owned()),
        (format!("{metric}; {stage}; {aborted}"), format!("{metric}; {stage}"), metric.into()),
        (format!("c{pod}; {aborted}"), format!("c{pod}"), format!("C{pod}")),
    ] {
        report_phase(&namespace, "Degraded", &format!("RolloutAborted: {message}"));
        browser.open(&dashboard.build_link(""));
        wait_until_equal("the list's message is", || browser.text(".rows .cell-message"), expected_in_list);
        browser.click(".rows a");
        wait_until("the cause is first", || browser.text(".why"), |shown| shown.starts_with(&expected_on_page));
    }
    capture(&browser, "abort-cause", None);
    report_phase(&namespace, "Degraded", &format!("RolloutAborted: {aborted}"));
    browser.open(&dashboard.url);
    wait_until_equal("a user's abort is shown as", || browser.text(".rows .cell-message"), aborted);
    browser.assert_clean();
}
