//! Profiles of a running controller, and the threads that it runs on.

use std::io::{Read, Write};
use std::net::TcpStream;

use flate2::read::GzDecoder;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const FLAG: &str = "--enable-pprof-address";

fn profiled(id: &str, flags: &str) -> (Controller, TempDir) {
    let directory = TempDir::new().unwrap();
    let flags = format!("{FLAG} 127.0.0.1:0 --pprof-dir {} {flags}", directory.path().display());
    (Controller::dedicated(id, &flags), directory)
}

fn request(controller: &Controller, path: &str) -> TcpStream {
    let mut stream = TcpStream::connect(controller.address(FLAG)).unwrap();
    stream.write_all(format!("GET /debug/pprof/{path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
    stream
}

/// The body, unpacked if it is a profile, whose function names are then plain to see.
#[track_caller]
fn get(controller: &Controller, path: &str, status: u16) -> String {
    let mut reply = Vec::new();
    request(controller, path).read_to_end(&mut reply).unwrap();
    let mut body = reply.split_off(reply.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4);
    let head = String::from_utf8(reply).unwrap();
    assert!(head.starts_with(&format!("HTTP/1.0 {status}")), "{path}: {head}{}", String::from_utf8_lossy(&body));
    if head.contains("attachment") {
        GzDecoder::new(&std::mem::take(&mut body)[..]).read_to_end(&mut body).unwrap();
    }
    String::from_utf8_lossy(&body).into_owned()
}

fn captures(controller: &Controller) -> Value {
    serde_json::from_str(&get(controller, "captures", 200)).unwrap()
}

/// Asks for a CPU profile, and hangs up once it has begun. Returns its name.
fn start_and_hang_up(controller: &Controller, seconds: u32) -> String {
    let _connection = request(controller, &format!("profile?seconds={seconds}"));
    eventually("the profile runs", || {
        let captures = captures(controller);
        captures["running"].as_str().map(str::to_owned).ok_or_else(|| captures.to_string())
    })
}

#[test]
fn a_profile_of_a_saturated_controller_outlives_its_connection_and_the_process() {
    let (mut controller, _directory) = profiled("saturated", "--worker-threads 1");
    let app = App::served_by(&controller, "saturated");
    let costly = json!({
        "name": "costly",
        "interval": "1s",
        "successCondition": "all(1..100000, # * 2 + 1 > result[0])",
        "provider": {"prometheus": {"query": "vector(1)"}},
    });
    for index in 0..30 {
        app.start_run(&format!("costly-{index}"), costly.clone());
    }
    app.wait_until("AnalysisRun", "costly-0", "is measured", |run| !measurements(&run["status"]).is_empty());

    let name = start_and_hang_up(&controller, 2);
    controller.wait_until_ready();
    eventually("the profile is saved", || match captures(&controller) {
        captures if text(&captures["saved"][0]["name"]) == name && captures["running"].is_null() => Ok(()),
        captures => Err(captures.to_string() + &controller.log()),
    });
    let profile = get(&controller, &format!("captures/{name}"), 200);
    assert!(profile.contains("serin_conditions::"), "{profile}");
    for index in 0..30 {
        app.delete("AnalysisRun", &format!("costly-{index}"));
    }

    controller.restart();
    assert!(get(&controller, "", 200).contains(&format!("href='captures/{name}'")));
    assert_eq!(get(&controller, &format!("captures/{name}"), 200), profile);
    let graph = get(&controller, &format!("captures/{name}/flamegraph"), 200);
    assert!(graph.contains("<svg") && graph.contains("serin_conditions::"), "{graph}");
}

#[test]
fn the_heap_profile_shows_what_was_read_at_start_up() {
    let (mut controller, _directory) = profiled("heap", "");
    controller.kill();
    let app = App::served_by(&controller, "heap");
    // Enough bytes that sampling cannot miss them all.
    for index in 0..8 {
        let mut rollout = rollout(&format!("web-{index}"), 0, json!({}));
        let mut random = fastrand::Rng::with_seed(index);
        let argument: String = (0..600_000).map(|_| random.alphanumeric()).collect();
        rollout["spec"]["template"]["spec"]["containers"][0]["args"] = json!([argument]);
        app.add(rollout);
    }
    controller.restart();
    controller.wait_until_ready();

    let profile = get(&controller, "heap", 200);
    assert!(profile.contains("inuse_space") && profile.contains("serin_controller::"), "{profile}");
    assert!(!profile.contains("prof_backtrace"), "bytes are charged to the allocator itself: {profile}");
    let name = text(&captures(&controller)["saved"][0]["name"]).to_owned();
    assert_eq!(get(&controller, &format!("captures/{name}"), 200), profile);
    let graph = get(&controller, &format!("captures/{name}/flamegraph"), 200);
    assert!(graph.contains("serin_controller::") && graph.contains(" bytes, "), "{graph}");
}

#[test]
fn one_cpu_profile_runs_at_a_time_and_a_stop_saves_it() {
    let (mut controller, directory) = profiled("one-profile", "--worker-threads 3");
    controller.wait_until_ready();
    assert!(controller.log().contains("Worker threads: 3"));
    for seconds in ["0", "301", "-1", "soon", "99999999999999999999"] {
        assert!(get(&controller, &format!("profile?seconds={seconds}"), 400).contains("from 1 to 300"));
    }
    std::fs::write(directory.path().join("notes.txt"), "private").unwrap();
    for path in ["captures/notes.txt", "captures/..%2Fnotes.txt", "goroutine"] {
        assert!(get(&controller, path, 404).contains("lists"));
    }

    let name = start_and_hang_up(&controller, 300);
    for path in ["profile?seconds=1", "flamegraph", &format!("captures/{name}")] {
        let answer = get(&controller, path, 409);
        assert!(answer.contains("already running") && answer.contains(&name), "{answer}");
    }
    assert_eq!(controller.terminate(), Some(0));
    assert!(directory.path().join(name).is_file(), "{}", controller.log());
}

#[test]
fn profiling_is_off_by_default_and_bad_settings_stop_the_start() {
    let shared = Controller::shared();
    shared.wait_until_ready();
    assert!(!shared.log().contains(FLAG));

    let file = tempfile::NamedTempFile::new().unwrap();
    let unusable = format!("{FLAG} 127.0.0.1:0 --pprof-dir {}", file.path().display());
    for (flags, remedy) in [(&*unusable, "with --pprof-dir"), ("--enable-pprof-address 6060", "or :6060")] {
        controller_command("misprofiled", flags).run().fails_with(remedy);
    }
}
