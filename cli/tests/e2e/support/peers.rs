//! Other projects' programs. CONTRIBUTING.md says where they come from.

use std::env;
use std::process::Command;

use super::*;

pub fn path_from(variable: &str) -> String {
    env::var(variable).unwrap_or_else(|_| panic!("set {variable}, as CONTRIBUTING.md describes"))
}

pub fn assert_private_network() {
    let interfaces = std::fs::read_to_string("/proc/net/dev").unwrap();
    let is_private =
        serin_lab::is_in_sandbox() || interfaces.lines().skip(2).all(|line| line.trim().starts_with("lo:"));
    assert!(is_private, "A peer listens on every address, so run this in a network namespace");
}

/// Argo Rollouts' controller, as an admin.
pub fn argo_command() -> Command {
    assert_private_network();
    let mut command = LAB.command(path_from("ARGO_CONTROLLER"));
    command.current_dir(LAB.dir()).env("ARGO_ROLLOUTS_PROMETHEUS_ADDRESS", LAB.prometheus_url());
    command
}

/// Argo Rollouts' kubectl plugin.
pub fn plugin(namespace: &Namespace, args: &str) -> Outcome {
    let mut command = LAB.command(path_from("ARGO_PLUGIN"));
    command.args(["--namespace", &namespace.name]).args(args.split(' ')).run()
}
