//! How the fleet's page bears a large fleet. It prints figures, and asserts only that the page shows the right rows.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use reqwest::Method;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::fleet::{self, Member, State};
use super::webdriver::{BACKSPACE, Browser};
use super::{Dashboard, account, frame_with, send};
use crate::support::*;

const ROUNDS: usize = 5;
/// As many as the server admits by default.
const VISITORS: usize = 50;
const CHANGE_INTERVAL: Duration = Duration::from_millis(20);

/// Of times in milliseconds.
fn spread(times: Value) -> [f64; 3] {
    let mut times: Vec<f64> = serde_json::from_value(times).unwrap();
    times.sort_by(f64::total_cmp);
    [0.5, 0.95, 1.0].map(|share| times[((times.len() - 1) as f64 * share).round() as usize])
}

fn now() -> f64 {
    jiff::Timestamp::now().as_millisecond() as f64
}

/// When the first rows, and the whole fleet, had been painted.
fn open(browser: &Browser, dashboard: &Dashboard, size: usize) -> [f64; 2] {
    browser.open(&dashboard.build_link(""));
    let seen = browser.evaluate("Promise.all([benchmark.firstRows, benchmark.wholeFleet])");
    assert_eq!(browser.text(".tally").replace(',', ""), format!("{size} Rollouts"));
    serde_json::from_value(seen).unwrap()
}

/// Moves Rollouts between states, so that rows change places. Returns the changes made a second.
fn churn(members: &[Member], stop: &CancellationToken) -> f64 {
    let (start, mut random, mut count) = (Instant::now(), fastrand::Rng::with_seed(1), 0);
    while !stop.is_cancelled() {
        let Member { namespace, name, .. } = &members[random.usize(..members.len())];
        let state = if random.bool() { State::Healthy } else { State::Moving(random.u32(..6)) };
        namespace.patch_status("Rollout", name, fleet::status(name, &state, &mut random));
        count += 1;
        thread::sleep((CHANGE_INTERVAL * count).saturating_sub(start.elapsed()));
    }
    f64::from(count) / start.elapsed().as_secs_f64()
}

#[test]
#[ignore = "needs Chromium and a quiet machine"]
fn run() {
    let size = env::var("SERIN_BENCHMARK_ROLLOUTS").map_or(10_000, |size| size.parse().unwrap());
    let binary = env::var("SERIN_BENCHMARK_BINARY").unwrap_or(SERIN.into());
    let binary = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(binary);
    assert!(binary.is_file(), "SERIN_BENCHMARK_BINARY names {}, which is no file", binary.display());
    let browser = Browser::start();
    browser.devtools("Page.addScriptToEvaluateOnNewDocument", json!({"source": include_str!("benchmark.js")}));
    let members = fleet::create(size);

    let (mut rounds, mut last) = (Vec::new(), None);
    for _ in 0..ROUNDS {
        browser.open("about:blank");
        drop(last.take());
        let mut kubectl = LAB.kubectl();
        kubectl.args(["get", "rollouts", "--all-namespaces", "--no-headers"]);
        let start = now();
        assert_eq!(kubectl.output().unwrap().stdout.split(|byte| *byte == b'\n').count(), size + 1);
        let started = now();
        let dashboard = start_server(&binary, "");
        let [first, cold] = open(&browser, &dashboard, size).map(|time| time - started);
        browser.open("about:blank");
        let warm = open(&browser, &dashboard, size)[1] - browser.evaluate("performance.timeOrigin").as_f64().unwrap();
        rounds.push([started - start, warm, first, cold]);
        last = Some(dashboard);
    }
    let median = |column: usize| spread(rounds.iter().map(|round| round[column]).collect())[0];

    let stop = CancellationToken::new();
    let (keys, frames, rate) = thread::scope(|scope| {
        let changes = scope.spawn(|| churn(&members, &stop));
        let _even_on_failure = stop.clone().drop_guard();
        browser.press("/");
        for key in format!("payments wallet{}", BACKSPACE.repeat(15)).repeat(2).chars() {
            browser.press(&key.to_string());
            thread::sleep(Duration::from_millis(100));
        }
        let (keys, frames) = (browser.evaluate("benchmark.keystrokes"), browser.evaluate("benchmark.scroll()"));
        stop.cancel();
        (spread(keys), spread(frames), changes.join().unwrap())
    });
    assert_eq!(browser.faults(), [Value::Null; 0]);

    let version = browser.devtools("Browser.getVersion", json!({}))["product"].take();
    println!("\n{size} Rollouts, {}, {}; medians of {ROUNDS}\n", binary.display(), text(&version));
    println!("| | | of kubectl's time |\n|---|---|---|");
    let rows = [
        "`kubectl get rollouts -A`",
        "the whole fleet, from opening the page of a running server",
        "the first rows, from the server's start",
        "the whole fleet, from the server's start",
    ];
    for (column, what) in rows.iter().enumerate() {
        println!("| {what} | {:.0} ms | {:.2} |", median(column), median(column) / median(0));
    }
    for (what, [median, most, worst]) in
        [("from a keystroke to the filtered list", keys), ("a frame while scrolling", frames)]
    {
        println!("| {what}, at {rate:.0} changes a second | {median:.1} ms; 95% in {most:.1}, all in {worst:.1} | |");
    }
    println!("| the server's resident memory at its peak | {:.0} MiB | |", peak_memory(&last.unwrap().process));
    println!(
        "| the same, when {VISITORS} visitors open the whole fleet at once | {:.0} MiB | |",
        crowded_peak(&binary)
    );
}

fn start_server(binary: &Path, flags: &str) -> Dashboard {
    let mut serin = LAB.command("sh");
    serin.args(["-c", r#"echo "process $$"; exec "$0" "$@""#]).arg(binary);
    Dashboard::of(serin, flags)
}

/// As after a restart, when every open page reconnects.
fn crowded_peak(binary: &Path) -> f64 {
    let home = Namespace::new("crowd");
    let group = format!("system:serviceaccounts:{}", home.name);
    kubectl(&format!("create clusterrolebinding crowd --clusterrole=cluster-admin --group={group}")).succeeds();
    let tokens: Vec<_> = (0..VISITORS).map(|number| account(&home, &format!("visitor-{number}"), &["get"])).collect();
    let dashboard = start_server(binary, "--visitor-tokens");
    let _open_pages: Vec<_> = thread::scope(|scope| {
        let visit = |token| {
            let mut page =
                send(dashboard.api(Method::GET, "fleet").bearer_auth(token).timeout(Duration::from_secs(900)));
            frame_with(&mut page, r#""complete":true"#);
            page
        };
        let visits: Vec<_> = tokens.iter().map(|token| scope.spawn(move || visit(token))).collect();
        visits.into_iter().map(|visit| visit.join().unwrap()).collect()
    });
    peak_memory(&dashboard.process)
}

fn peak_memory(process: &Process) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", process.announced("process "))).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
}
