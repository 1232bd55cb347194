//! One lab for all tests.

use std::process::Command;
use std::sync::LazyLock;
use std::thread;

use serin_crds::definitions;
use serin_lab::{Lab, LabOptions};
use tokio::runtime::Runtime;

use super::*;

/// Has our CRDs, or those in the files that three variables name. In the sandbox it has a real node, and none of ours.
pub static LAB: LazyLock<Lab> = LazyLock::new(|| {
    let real_node = serin_lab::is_in_sandbox();
    let files = [
        ("SERIN_TEST_CRDS", definitions::all()),
        ("SERIN_TEST_KEDA_CRDS", definitions::for_scaling()),
        ("SERIN_TEST_JOBSET_CRD", definitions::for_job_sets()),
    ];
    let crds = files.into_iter().filter_map(|(variable, ours)| {
        let others = std::env::var_os(variable).map(|file| std::fs::read_to_string(file).unwrap());
        others.or((!real_node).then(|| definitions::to_yaml(&ours)))
    });
    let crds = crds.collect::<Vec<_>>().join("\n---\n");
    let mut options = LabOptions { crds, real_node, ..Default::default() };
    // The comparison with the JobSet project ends each Job itself.
    options.controllers.retain(|name| name != "job" || std::env::var_os("JOBSET_CONTROLLER").is_none());
    Lab::start(options).unwrap()
});
pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Runs the test again in a process of its own. This is for one that breaks [`LAB`], fills it or starts controllers by the
/// dozen, since each controller lists every ReplicaSet.
pub fn with_a_lab_of_its_own(test: impl FnOnce()) {
    const MARK: &str = "SERIN_TEST_ALONE";
    if std::env::var_os(MARK).is_some() {
        return test();
    }
    let mut alone = Command::new(std::env::current_exe().unwrap());
    alone.env(MARK, "1").args(["--exact", "--nocapture", thread::current().name().unwrap()]);
    let output = alone.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains(" 1 passed"), "{said}");
    println!("{said}");
}

/// The size of a fleet. The full ones would take the suite past its time.
pub fn sized(usual: usize, full: usize) -> usize {
    if std::env::var_os("SERIN_TEST_FULL_SIZE").is_some() { full } else { usual }
}

/// As the admin. `args` is split at spaces.
#[track_caller]
pub fn kubectl(args: &str) -> Outcome {
    LAB.kubectl().args(args.split_whitespace()).run()
}
