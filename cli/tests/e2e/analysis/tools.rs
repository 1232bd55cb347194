//! `serin analysis test` and `backtest`, and the examples of analyses.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn write(app: &App, metrics: Value) -> String {
    let file = app.save("template.json", object("AnalysisTemplate", "tried", json!({"metrics": metrics})));
    format!("-f {file} --prometheus-address {}", LAB.prometheus_url())
}

#[test]
fn every_example_is_accepted_and_has_no_trap() {
    let (app, mut templates) = (App::new("analysis-examples"), 0);
    for file in fs::read_dir(format!("{EXAMPLES}/analysis")).unwrap().map(Result::unwrap) {
        let objects = example_objects(&format!("analysis/{}", file.file_name().display()));
        for template in objects.iter().filter(|it| text(&it["kind"]).ends_with("AnalysisTemplate")) {
            app.apply_json(template);
            let name = text(&template["metadata"]["name"]);
            let shown = app.serin(&format!("analysis test {name} --lint-only -f {}", file.path().display())).succeeds();
            assert!(shown.starts_with("Metrics checked"), "{name}: {shown}");
            templates += 1;
        }
    }
    assert!(templates >= 12, "{templates}");
}

#[test]
fn a_template_is_tried_on_live_data_with_no_write() {
    let app = with_traffic(App::new("analysis-test"));
    let rate = |name, least: f64| {
        rate_metric(
            &app,
            name,
            json!({"count": 9, "interval": "1h", "successCondition": format!("len(result) > 0 && result[0] > {least}")}),
        )
    };
    let file = write(&app, json!([rate("lenient", 0.5), rate("strict", 0.9)]));
    let shown = app.serin(&format!("analysis test {file}")).fails_with("1 of 2 metrics did not pass");
    let line = |metric| shown.lines().find(|line| line.starts_with(metric)).unwrap_or_default();
    assert!(line("lenient").contains("Successful") && line("strict").contains("Failed"), "{shown}");

    let stored =
        merged(rate("stored", 0.6), json!({"successCondition": "len(result) > 0 && result[0] > {{args.least}}"}));
    app.add(object("AnalysisTemplate", "stored", json!({"args": [{"name": "least"}], "metrics": [stored]})));
    let arguments = format!("analysis test stored --prometheus-address {}", LAB.prometheus_url());
    app.serin(&arguments).fails_with("least");
    let mut command = app.command(&format!("{arguments} --arg least=0.5"));
    command.env("KUBECONFIG", LAB.kubeconfig_for("tries").unwrap());
    assert_mentions(&command.run().succeeds(), &["Successful"]);
    let requests = wait_until("it is audited", || LAB.audit("tries").unwrap(), |requests| !requests.is_empty());
    assert_eq!(requests.iter().map(|it| &it.verb).collect::<Vec<_>>(), ["get"]);
}

#[test]
fn a_dry_run_and_the_controllers_policy_count_as_they_would_in_a_run() {
    let app = App::new("analysis-policy");
    let none =
        json!({"name": "none", "successCondition": "result[0] < 1", "provider": {"prometheus": {"query": "no_such"}}});
    let url = format!("{}/api/v1/query?query=no_such", LAB.prometheus_url());
    let web = json!({"url": url, "jsonPath": "{$.data.result}"});
    let file =
        write(&app, json!([none, {"name": "web", "successCondition": "len(result) > 0", "provider": {"web": web}}]));
    let shown = app.serin(&format!("analysis test {file} --no-data pass")).fails_with("1 of 2 metrics");
    let words = words(&shown);
    assert!(
        words.starts_with("METRIC") && words.contains("none ✔ Successful") && words.contains("web ✖ Failed"),
        "{shown}"
    );

    app.add(object("AnalysisTemplate", "dry", json!({"metrics": [none], "dryRun": [{"metricName": "no.*"}]})));
    let arguments = format!("analysis test dry --no-data fail --prometheus-address {}", LAB.prometheus_url());
    assert_mentions(&app.serin(&arguments).succeeds(), &["Failed (dry run)"]);
}

#[test]
fn traps_are_found_before_anything_is_asked() {
    let app = App::new("analysis-lint");
    let lint = |fields: Value| {
        let metric = merged(json!({"name": "m", "provider": {"prometheus": {"query": "up"}}}), fields);
        app.serin(&format!("analysis test --lint-only {}", write(&app, json!([metric]))))
    };
    for (condition, remedy) in [("result < 0.05", "result[0]"), ("result[0] <", "successCondition")] {
        assert_mentions(&lint(json!({"successCondition": condition})).fails_with("cannot work"), &["metric m", remedy]);
    }
    let careful = "len(result) > 0 && !isNaN(result[0]) && result[0] < {{args.limit}}";
    let metric = json!({"name": "m", "interval": "{{ args.every }}", "successCondition": careful, "provider": {"prometheus": {"query": "up"}}});
    app.add(object(
        "AnalysisTemplate",
        "open",
        json!({"args": [{"name": "every"}, {"name": "limit"}], "metrics": [metric]}),
    ));
    app.serin("analysis test open --lint-only").succeeds();
    for (fields, case) in [
        (json!({"successCondition": "all(result, # < 0.05)"}), "an empty result"),
        (json!({"failureCondition": "len(result) == 0 || result[0] > 0.05"}), "NaN"),
    ] {
        assert_mentions(&lint(fields).succeeds(), &["info", &format!("on {case} the metric waits")]);
    }
    for (fields, warning) in [
        (json!({"successCondition": "result[0] < 0.05"}), "an empty result"),
        (json!({}), "every answer passes"),
        (json!({"count": 2, "interval": "1s", "failureLimit": 2}), "below count"),
    ] {
        assert_mentions(&lint(fields).succeeds(), &["warning", warning]);
    }
}

#[test]
fn a_backtest_counts_and_plots_the_runs_that_would_have_aborted() {
    let app = App::new("analysis-backtest");
    // Prometheus evaluates this at any time in the past: it is the hour of the day.
    let hour = json!({
        "name": "hour", "interval": "10m", "count": 3, "successCondition": "len(result) > 0 && result[0] < 18",
        "provider": {"prometheus": {"query": "hour()"}},
    });
    let file = write(&app, json!([hour]));

    let shown = app.serin(&format!("analysis backtest {file} --until 2026-03-02T00:00:00Z --every 1h")).succeeds();

    assert_mentions(
        &shown,
        &["6 of 24 runs would have been aborted (25%)", "first from 2026-03-01T18:00:00Z", "runs "],
    );
    let addressless = file.split(" --prometheus-address").next().unwrap();
    app.serin(&format!("analysis backtest {addressless}")).fails_with("add --prometheus-address");
    app.serin(&format!("analysis backtest {file} --every 1s")).fails_with("86400 runs");
}

#[test]
fn missing_data_passes_neither_a_test_nor_a_backtest() {
    let app = App::new("analysis-no-data");
    let provider = json!({"prometheus": {"query": "no_such_series"}});
    let file = write(
        &app,
        json!([{"name": "m", "interval": "4m", "successCondition": "all(result, # < 1)", "provider": provider}]),
    );
    let shown = app.serin(&format!("analysis test {file}")).fails_with("1 of 1 metrics did not pass");
    assert_mentions(&shown, &["the no-data policy is wait"]);
    // The first runs time out, and the second are terminated while they wait.
    for run_for in ["1h", "5m"] {
        let shown =
            app.serin(&format!("analysis backtest {file} --since 7d --every 1d --run-for {run_for}")).succeeds();
        assert_mentions(&shown, &["7 of 7 runs would have been paused"]);
    }
    app.serin("analysis test shared --lint-only").fails_with("add --global");
}
