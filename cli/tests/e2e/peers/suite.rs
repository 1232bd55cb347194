//! Argo Rollouts' end-to-end suite, unmodified, against Serin on a real node.

use std::env;
use std::fs::{self, File};

use serin_lab::Image;

use crate::support::*;

/// They call public hosts.
const OFFLINE: &str =
    "TestMultipleAnalysis TestCanaryInconclusiveBackgroundAnalysis TestAnalysisWithArgs TestAnalysisWithSecret";
/// The suite cannot even list Rollouts until the controller has dropped the malformed value from the user's spec.
const HANGING: &str = "TestMalformedRollout TestMalformedRolloutEphemeralCtr";
/// docs/compatibility.md says which promise each contradicts.
const DIFFERENT: [&str; 3] = [
    "TestAnalysisSuite/TestBackgroundAnalysisWithArgs",
    "TestCanarySuite/TestCanaryScaleDownDelay",
    "TestCanarySuite/TestCanaryScaleDownOnAbort",
];

fn import_stand_ins() {
    let server = |port: u16| {
        Image::script(&format!("trap exit TERM; echo ok >/tmp/index.html; httpd -f -h /tmp -p {port} & wait"))
    };
    let demos = ["blue", "green", "red", "yellow", "purple", "orange"]
        .map(|tag| (format!("argoproj/rollouts-demo:{tag}"), 8080));
    for (name, port) in
        [("library/nginx:1.19-alpine".into(), 80), ("library/alpine:3.8".into(), 80)].into_iter().chain(demos)
    {
        LAB.import_image(&format!("docker.io/{name}"), &server(port)).unwrap();
    }
}

#[test]
#[ignore = "needs Argo Rollouts' end-to-end suite, root and a real node"]
fn argos_suite_passes_but_where_it_contradicts_a_promise() {
    let folder = path_from("ARGO_SUITE_FOLDER");
    path_from("SERIN_TEST_CRDS");
    for file in ["istio", "apisix", "split"] {
        LAB.install_crds(&fs::read_to_string(format!("{folder}/crds/{file}.yaml")).unwrap()).unwrap();
    }
    LAB.apply("apiVersion: v1\nkind: Namespace\nmetadata: {name: argo-rollouts}").unwrap();
    import_stand_ins();
    let controller = Controller::dedicated("argo-rollouts-e2e", "--metricsPort 8090");
    controller.wait_until_ready();

    let skipped: Vec<_> = OFFLINE.split(' ').chain(HANGING.split(' ')).collect();
    let chosen = env::var("ARGO_SUITE_TESTS").unwrap_or("^Test([^S]|SMI)".into());
    let path = format!("{}/argo-suite-{}.log", env!("CARGO_TARGET_TMPDIR"), fastrand::u32(..));
    println!("The suite's output is in {path}");
    let (log, mut suite) = (File::create(&path).unwrap(), LAB.command(path_from("ARGO_SUITE")));
    suite.env("PATH", format!("{}:{}", LAB.program("kubectl").parent().unwrap().display(), env::var("PATH").unwrap()));
    suite.args(["-test.short", "-test.v", "-test.run", &chosen, "-test.skip", &format!("/^({})$", skipped.join("|"))]);
    suite.current_dir(folder).stdout(log.try_clone().unwrap()).stderr(log).status().unwrap();
    fs::write(format!("{path}.serin"), controller.log()).unwrap();

    let report = fs::read_to_string(path).unwrap();
    let with = |verdict: &str| -> Vec<&str> {
        let prefix = format!("    --- {verdict}: ");
        report.lines().filter_map(|line| line.strip_prefix(&prefix)?.split(' ').next()).collect()
    };
    let (passed, mut failed) = (with("PASS"), with("FAIL"));
    println!("{} passed; failed: {failed:#?}", passed.len());
    failed.retain(|name| !DIFFERENT.contains(name));
    assert!(!passed.is_empty() && failed.is_empty() && !report.contains("\npanic: "));
}
