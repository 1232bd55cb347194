//! The binary under other names, completion, and output for programs.

use std::os::unix::fs::symlink;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

/// Runs a script that finds the binary under each of its names, and kubectl.
fn bash(script: &str) -> String {
    let folder = TempDir::new().unwrap();
    for name in ["serin", "kubectl-serin", "kubectl-argo-rollouts"] {
        symlink(SERIN, folder.path().join(name)).unwrap();
    }
    symlink(LAB.kubectl().get_program(), folder.path().join("kubectl")).unwrap();
    let mut shell = LAB.command("bash");
    shell.args(["-ec", &format!("PATH={}:$PATH; {script}", folder.path().display())]);
    shell.run().succeeds()
}

#[test]
fn kubectl_finds_it_under_either_name_and_shells_complete_its_words() {
    let ns = mid_update("shell");
    let at = format!("-n {}", ns.name);
    assert_eq!(bash(&format!("kubectl argo rollouts abort web {at}")), "rollout 'web' aborted\n");
    assert_eq!(bash(&format!("kubectl serin retry rollout web {at}")), "rollout 'web' retried\n");
    assert!(bash("kubectl argo rollouts undo --help").contains("Usage: kubectl argo rollouts undo"));

    let complete = |line: &str| {
        bash(&format!(
            r#"source <(serin completion bash); COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            $(complete -p serin | grep -o '_clap[a-z_]*') serin "${{COMP_WORDS[-1]}}" || true; echo "${{COMPREPLY[@]}}""#
        ))
    };
    assert_eq!(complete("serin prom"), "promote\n");
    assert_eq!(complete("serin promote --fu"), "--full\n");
    assert_eq!(complete(&format!("serin get rollout {at} w")), "web\n");
    assert_eq!(bash(&format!("kubectl serin __complete {at} set image w")), "web\n:4\n");
    for shell in ["zsh", "fish", "powershell"] {
        assert!(bash(&format!("kubectl-serin completion {shell}")).contains("kubectl-serin"));
    }
}

#[test]
fn json_and_yaml_say_the_same() {
    let ns = mid_update("output");
    for verb in ["get rollout web", "list rollouts", "list experiments", "why web", "status web -w=false", "version"] {
        let mut from_json: Value = serde_json::from_str(&ns.serin(&format!("{verb} -o json")).succeeds()).unwrap();
        let mut from_yaml: Value = serde_saphyr::from_str(&ns.serin(&format!("{verb} -o yaml")).succeeds()).unwrap();
        for report in [&mut from_json, &mut from_yaml] {
            report.get_mut("observedAt").map(Value::take);
        }
        assert_eq!(from_json, from_yaml, "{verb}");
        if !["version", "list experiments"].contains(&verb) {
            assert_mentions(&from_json.to_string(), &[r#""name":"web""#, "Paused"]);
        }
    }
    let watch = ns.spawn("list rollouts -w -o json");
    watch.wait_for(r#"{"change":"listed""#);
    ns.delete("Rollout", "web");
    watch.wait_for(r#"{"change":"deleted""#);
}
