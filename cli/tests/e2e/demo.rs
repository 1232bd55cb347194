//! `serin demo`, which starts a lab of its own.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::json;
use tempfile::TempDir;

use crate::support::*;

/// The demo, started in an empty folder by a user whose KUBECONFIG names another cluster.
struct Demo {
    child: Child,
    home: TempDir,
    /// Its TMPDIR.
    temp: TempDir,
    other_cluster: TcpListener,
}

impl Demo {
    fn start(flags: &[&str]) -> Self {
        // The quote and the space must survive in the commands that `--keep` prints.
        let (home, temp) = (TempDir::new().unwrap(), TempDir::with_prefix("it's ").unwrap());
        let other_cluster = TcpListener::bind("127.0.0.1:0").unwrap();
        let kubeconfig = json!({
            "current-context": "own",
            "contexts": [{"name": "own", "context": {"cluster": "own"}}],
            "clusters": [{"name": "own", "cluster": {"server": format!("http://{}", other_cluster.local_addr().unwrap())}}],
        });
        fs::write(home.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();
        let output = File::create(home.path().join("output")).unwrap();
        let mut command = Command::new(SERIN);
        command.arg("demo").args(flags).current_dir(&home).process_group(0).env_remove("CLICOLOR_FORCE");
        command.env("TMPDIR", temp.path()).env("KUBECONFIG", home.path().join("kubeconfig"));
        let child = command.stdout(output.try_clone().unwrap()).stderr(output).spawn().unwrap();
        Self { child, home, temp, other_cluster }
    }

    fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.home.path().join("output")).unwrap()).into()
    }

    /// Waits for each text in turn, so that a slow machine gets its patience anew.
    #[track_caller]
    fn wait_for(&self, texts: &[&str]) {
        for text in texts {
            wait_for_text(|| self.output(), &[text]);
        }
    }

    /// The id and command line of each process that names the lab's folder.
    fn processes(&self) -> Vec<(Pid, String)> {
        let describe = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            Some((pid, fs::read_to_string(entry.path().join("cmdline")).ok()?.replace('\0', " ")))
        };
        let all = fs::read_dir("/proc").unwrap().flatten().filter_map(describe);
        all.filter(|(_, line)| line.contains(self.temp.path().to_str().unwrap())).collect()
    }

    fn press_ctrl_c(&self) {
        kill_process_group(Pid::from_child(&self.child), Signal::INT).unwrap();
    }

    /// Checks that it exits with `code`, leaves nothing, and has kept off the other cluster. Returns its output.
    #[track_caller]
    fn ends_cleanly(mut self, code: i32) -> String {
        let status = eventually("the demo ends", || self.child.try_wait().unwrap().ok_or_else(|| self.output()));
        assert_eq!(status.code(), Some(code), "{}", self.output());
        eventually("nothing is left", || {
            let left = (self.processes(), fs::read_dir(&self.temp).unwrap().collect::<Vec<_>>());
            if left.0.is_empty() && left.1.is_empty() { Ok(()) } else { Err(format!("{left:#?}")) }
        });
        self.other_cluster.set_nonblocking(true).unwrap();
        assert_eq!(self.other_cluster.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
        self.output()
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

const MILESTONES: [&str; 5] = ["$ serin controller", "1. A good", "Step 3/4", "2. A bad", "Both releases"];

#[test]
fn promotes_the_good_release_and_aborts_the_bad_one() {
    let demo = Demo::start(&[]);
    demo.wait_for(&MILESTONES);
    let output = demo.ends_cleanly(0);
    assert!(!output.contains(['\x1b', '\r']), "{output:?}");
    let (good, bad) = output.split_once("2. A bad release").unwrap();
    for (part, text, times) in [
        (good, "$ serin -n demo set image web web=web:v2-errors1\n", 1),
        (good, "wanting result[0] >= 0.95", 2),
        (good, "6 measurements passed", 1),
        (good, "pods: 5 of web:v2-errors1\n", 1),
        (bad, "✖ 0.", 2),
        (bad, "Step 3/4", 0),
        (bad, "web:v3-errors30 was aborted: it measured 0.", 2),
        (bad, ", and web:v2-errors1 has 5 pods", 2),
    ] {
        assert_eq!(part.matches(text).count(), times, "{text:?} in:\n{output}");
    }
}

#[test]
fn a_kept_cluster_answers_the_printed_commands_until_ctrl_c() {
    let demo = Demo::start(&["--keep"]);
    demo.wait_for(&MILESTONES);
    demo.wait_for(&["Press Ctrl-C"]);
    let output = demo.output();
    let printed = output.split_once("In another terminal:\n").unwrap().1.split_once("\n\n").unwrap().0;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-ec", printed]).env_clear().env("HOME", demo.home.path()).env("PATH", "/nowhere");
    let answers = shell.run().succeeds();
    for (text, times) in [("Successful", 2), ("Failed", 1), ("Degraded", 1)] {
        assert_eq!(answers.matches(text).count(), times, "{text} in:\n{answers}");
    }
    demo.press_ctrl_c();
    demo.ends_cleanly(0);
}

#[test]
fn ctrl_c_leaves_nothing_while_starting_or_in_mid_release() {
    for moment in [&[][..], &["$ serin controller", "Step 1/4"]] {
        let demo = Demo::start(&[]);
        eventually("the lab has a process", || demo.processes().pop().ok_or_else(|| demo.output()));
        demo.wait_for(moment);
        demo.press_ctrl_c();
        assert!(demo.ends_cleanly(1).contains("interrupted"));
    }
}

#[test]
fn a_dead_controller_fails_the_demo_with_its_log_even_if_the_cluster_is_kept() {
    let demo = Demo::start(&["--keep"]);
    demo.wait_for(&["$ serin controller", "Step 1/4"]);
    let (controller, _) = demo.processes().into_iter().find(|(_, line)| line.contains("serin controller")).unwrap();
    kill_process(controller, Signal::KILL).unwrap();
    demo.wait_for(&["Press Ctrl-C"]);
    demo.press_ctrl_c();
    let output = demo.ends_cleanly(1);
    let log = output.split_once("The controller's log ends:\n").unwrap().1;
    assert!(log.contains(" INFO ") && log.contains("Error: the controller stopped"), "{output}");
}

#[test]
fn refuses_to_be_pointed_at_a_cluster() {
    assert!(Demo::start(&["--context", "own"]).ends_cleanly(1).contains("a cluster of its own"));
}
