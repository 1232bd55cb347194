//! Each case is an edit of sound manifests, and all that is then said of them.

use super::*;

const WEB: &str = "\
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: web:v1
        env: [{name: PORT, value: '80'}]
        resources: {limits: {cpu: 0.5}}
      volumes: [{name: keys, secret: {secretName: keys, defaultMode: 0644}}]
  strategy:
    canary:
      stableService: stable
      canaryService: canary
      trafficRouting: {traefik: {weightedTraefikServiceName: split}}
      steps:
      - setWeight: 20
      - pause: {}
      - analysis: {templates: [templateName: errors], args: [{name: app, value: web}]}
---
{apiVersion: v1, kind: Service, metadata: {name: stable}, spec: {selector: {app: web}}}
---
{apiVersion: v1, kind: Service, metadata: {name: canary}, spec: {selector: {app: web} }}
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: split}
spec: {weighted: {services: [name: stable, name: canary]}}
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: errors, annotations: {serin.dev/no-data: wait}}
spec:
  args: [name: app]
  metrics:
  - name: errors
    successCondition: result[0] < 0.05
    provider: {prometheus: {query: 'errors{app=\"{{args.app}}\"}'}}
";

const SCALER: &str = "\
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: gpu}
spec:
  scaleTargetRef: {name: model}
  minReplicaCount: 1
  triggers:
  - type: prometheus
    metricType: Value
    authenticationRef: {name: token}
    metadata: {serverAddress: 'http://p', threshold: '0.8', query: avg(DCGM_FI_PROF_GR_ENGINE_ACTIVE), authModes: bearer}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: token}
spec: {secretTargetRef: [{parameter: bearerToken, name: s, key: k}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: model}
spec:
  selector: {matchLabels: {app: model}}
  template: {metadata: {labels: {app: model}}, spec: {containers: [{name: model, image: model}]}}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: next}
spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: model}, strategy: {canary: {}}, replicas: 2}
";

const OTHERS: &str = "\
apiVersion: argoproj.io/v1alpha1
kind: Experiment
metadata: {generateName: trial-}
spec:
  templates:
  - name: a
    selector: {matchLabels: {app: a}}
    template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
  analyses: [{name: up, templateName: up, clusterScope: true, args: [{name: h, value: '{{templates.a.podTemplateHash}}'}]}]
---
apiVersion: argoproj.io/v1alpha1
kind: ClusterAnalysisTemplate
metadata: {name: up}
spec: {args: [name: h], metrics: [{name: up, provider: {web: {url: 'http://{{args.h}}'}}}]}
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisRun
metadata: {name: run}
spec: {metrics: [{name: one, provider: {web: {url: 'http://a'}}}, {name: two, provider: {web: {url: 'http://b'}}}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: set}
spec:
  replicatedJobs:
  - name: workers
    template: {spec: {template: {spec: {containers: [{name: w, image: w}]}}}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: jobs}
spec:
  jobTargetRef: {template: {spec: {restartPolicy: Never, containers: [{name: j, image: j}]}}}
  triggers: [{type: cron, metadata: {timezone: UTC, start: 0 8 * * *, end: 0 9 * * *, desiredReplicas: '2'}}]
";

fn lint(files: &[(&str, &str)]) -> String {
    let mut review = Review::default();
    files.iter().for_each(|(name, text)| review.read(&Source::new((*name).into(), text.as_bytes()), Origin::Named));
    review.vet(None).unwrap();
    manifest::render(&review.remarks, false)
}

/// The edits, and for each line that is expected its parts between `…`.
type Case<'a> = (&'a [(&'a str, &'a str)], &'a [&'a str]);

#[track_caller]
fn assert_cases(sound: &str, cases: &[Case]) {
    let mut failures = String::new();
    for (edits, expected) in [(&[][..], &[][..])].iter().chain(cases) {
        let text = edits.iter().fold(sound.to_owned(), |text, (old, new)| {
            assert!(text.contains(old), "{old}");
            text.replacen(old, new, 1)
        });
        let said = lint(&[("f", &text)]);
        let fits = |(line, parts): (&str, &&str)| parts.split('…').all(|part| line.contains(part));
        if said.lines().count() != expected.len() || !said.lines().zip(*expected).all(fits) {
            failures += &format!("\n{edits:?} should give {expected:#?}, and gave\n{said}");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn what_the_api_server_would_refuse_has_a_place_and_a_remedy() {
    assert_cases(
        WEB,
        &[
            (
                &[("setWeight: 20", "setWieght: 20")],
                &[
                    "f:22:9: error: Rollout/web: spec.strategy.canary.steps[0].setWieght: unknown field; did you mean setWeight?",
                ],
            ),
            (&[("value: '80'", "value: 80")], &["f:13:28: error…env[0].value…as a number; put it in quotes"]),
            (
                &[("image: web:v1", "image: web:v1\n        args: [a, no, 1e3]")],
                &["args[1]…booleans", "args[2]…number"],
            ),
            (&[("replicas: 4", "replicas: '4'")], &["f:5:3: error…remove the quotes"]),
            (&[("- setWeight: 20", "- setWeight: 20%")], &["f:22:9: error…with no unit"]),
            (&[("- pause: {}", "- pause")], &["f:23:9: error…must be an object"]),
            (
                &[("- pause: {}", "- pause:")],
                &["f:23:9: warning…it has no value", "f:23:9: error…give the step an action"],
            ),
            (&[("- pause: {}", "- duration: 1m")], &["f:23:9: error…it may belong under experiment or pause"]),
            (&[("      volumes:", "        volumes:")], &["error…belongs in spec.template.spec, indent it less"]),
            (&[("secretName", "secretname")], &["error…volumes[0].secret.secretname…did you mean secretName?"]),
            (&[("cpu: 0.5", "cpu: 1GB")], &["error…limits.cpu…must be a quantity"]),
            (
                &[("      volumes:", "      tomorrow: {a: 1}\n      volumes:")],
                &["f:15:7: warning…unknown to Kubernetes 1.34"],
            ),
            (&[("'80'}", "'80'}, {name: PORT}")], &["error…env[1]: Duplicate value"]),
            (
                &[("replicas: 4", "replicas: 4\n  replicas: 5")],
                &["f:6:3: warning: Rollout/web: the key replicas is also on line 5"],
            ),
            (
                &[("{name: web}", "{name: Web, labels: {v: 1.0, a/b/c: d}}")],
                &["metadata.name", "labels.v…quotes", "labels[a/b/c]"],
            ),
            (&[("metadata: {name: web}\n", "")], &["f:1:1: error: Rollout: metadata.name: Required"]),
            (&[("kind: Rollout", "kind: RollOut")], &["f:2:1: error…did you mean Rollout?"]),
            (&[("kind: Rollout\n", "")], &["f:1:1: error…kind: Required"]),
            (&[("argoproj.io/v1alpha1", "apps/v1")], &["f:1:1: error…did you mean argoproj.io/v1alpha1?"]),
            (&[("argoproj.io/v1alpha1", "argoproj.io/v1")], &["f:1:1: error…did you mean argoproj.io/v1alpha1?"]),
            (&[("argoproj.io/v1alpha1", "rollouts.kruise.io/v1alpha1"), ("replicas", "x")], &[]),
            (&[("kind: Rollout", "kind: Workflow"), ("replicas", "x")], &[]),
            (&[("spec:\n  replicas", "status: {novel: 1}\nspec:\n  replicas")], &[]),
            (
                &[("'80'", "'{{ .port }}'"), ("setWeight: 20", "setWeight: @")],
                &["f:22:20: error: a value cannot begin"],
            ),
            (&[("apiVersion", "{{- if .Values.on }}\napiVersion")], &["f:1:1: error…helm template", "error"]),
            (&[("image: web:v1", "image: {{ .Values.image }}")], &["f:12:16: error…helm template", "in quotes"]),
        ],
    );
}

#[test]
fn a_rollout_gets_the_controllers_verdict_with_all_its_faults() {
    let (weight, selector) = (("setWeight: 20", "setWeight: 120"), ("{app: web}}}", "{app: db}}}"));
    let endless = ("  - name: errors", "  - name: errors\n    interval: 1m");
    let unknown_template = ("templateName: errors]", "templateName: errors, templateName: gone]");
    assert_cases(
        WEB,
        &[
            (
                &[("replicas: 4", "replicas: -1"), weight, ("pause: {}", "pause: {duration: 1d}"), selector, endless],
                &[
                    "f:5:3: error",
                    "f:18:7: error…selects app=db",
                    "f:22:9: error…0 to 100",
                    "f:23:17: error",
                    "runs indefinitely",
                ],
            ),
            (&[("setWeight: 20", "setweight: 120")], &["did you mean", "0 to 100"]),
            (&[("name: stable, name: canary", "name: stable")], &["f:20:24: error…must list"]),
            (
                &[("{name: split}", "{name: other}")],
                &["f:20:24: warning…TraefikService \"split\" is not among the inputs"],
            ),
            (
                &[("{name: canary}", "{name: other}"), selector],
                &["f:18:7: error", "f:19:7: warning…Service \"canary\" is not among"],
            ),
            (
                &[("{name: web}", "{name: web, namespace: a}"), ("{name: stable}", "{name: stable, namespace: b}")],
                &["f:18:7: warning"],
            ),
            (&[("{name: app, value: web}", "")], &["f:24:55: error…args.app was not resolved"]),
            (&[unknown_template, ("{name: app, value: web}", "")], &["warning…AnalysisTemplate \"gone\" is not among"]),
            (&[unknown_template, endless], &["error…runs indefinitely", "warning…gone"]),
            (&[("- pause: {}", "- plugin: {name: a}")], &["f:23:9: error…not supported"]),
            (&[("result[0] <", "result <")], &["f:42:5: error: AnalysisTemplate/errors…write result[0]"]),
            (&[(", annotations: {serin.dev/no-data: wait}", "")], &["f:42:5: warning…an empty result…NaN"]),
            (&[("{{args.app}}", "{{args.ap}}")], &["Rollout/web…{{args.ap}}", "f:41:5: error…{{args.ap}}"]),
            (
                &[("args: [name: app]", "args: [name: app]\n  templates: [templateName: errors]")],
                &["includes itself"; 2],
            ),
        ],
    );
}

#[test]
fn scalers_and_workloads_are_judged_with_what_they_name() {
    let rival = "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: old}\n\
                 spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: model}}\n---\napiVersion: apps/v1\n";
    assert_cases(
        SCALER,
        &[
            (
                &[("    metricType: Value\n", ""), ("  minReplicaCount: 1\n", "")],
                &["warning…nothing wakes it", "warning…ceil(1 / 0.8) = 2 replicas…metricType: Value"],
            ),
            (&[("'0.8'", "0.8")], &["error…metadata.threshold…put it in quotes"]),
            (
                &[("threshold: '0.8'", "threshold: '0.8', activationTreshold: '1'")],
                &["warning…did you mean activationThreshold?"],
            ),
            (&[("'http://p'", "p"), ("Count: 1", "Count: 101")], &["f:6:3: error", "f:11:16: error…give a scheme"]),
            (&[("serverAddress: 'http://p'", "serverAddressFromEnv: URL")], &[]),
            (&[("parameter: bearerToken", "parameter: other")], &["error…metadata.bearerToken: Required"]),
            (&[("Ref: {name: token}", "Ref: {name: gone}")], &["f:10:25: warning…TriggerAuthentication \"gone\""]),
            (
                &[("{secretTargetRef", "{hashiCorpVault: {}, secretTargetRef")],
                &["ScaledObject/gpu…does not support", "f:16:8: error"],
            ),
            (&[("keda.sh", "keda.k8s.io")], &["f:1:1: error…did you mean keda.sh/v1alpha1?"]),
            (&[("type: prometheus", "type: kafka")], &["f:8:5: error…no such trigger"]),
            (&[("apiVersion: apps/v1\n", rival)], &["f:5:20: error…\"old\" already scales it"]),
            (
                &[("metadata: {name: model}", "metadata: {name: other}")],
                &["f:5:20: warning…Deployment", "f:28:61: warning…Deployment"],
            ),
            (&[(", image: model", "")], &["f:28:61: error…with the pod template of this Deployment…image"]),
        ],
    );
}

#[test]
fn the_other_kinds_get_their_controllers_verdicts() {
    let pattern = "  failurePolicy: {rules: [{name: a, action: FailJobSet, onJobFailureMessagePatterns: ['(']}]}\n  replicatedJobs:";
    assert_cases(
        OTHERS,
        &[
            (&[("{labels: {app: a}}", "{labels: {app: b}}")], &["f:8:27: error: Experiment/trial-…does not match"]),
            (&[("templates.a.", "templates.b.")], &["f:9:14: error…failed to resolve"]),
            (&[("clusterScope: true, ", "")], &["f:9:25: warning…AnalysisTemplate \"up\" is not among"]),
            (
                &[("name: one,", "name: one, count: 2,"), ("name: two,", "name: two, interval: 1d,")],
                &["metrics[0].count: interval must", "metrics[1].interval: invalid"],
            ),
            (&[("name: two", "name: one")], &["error: AnalysisRun/run…duplicate name"]),
            (&[("name: workers", "name: Workers")], &["f:26:5: error: JobSet/set"]),
            (&[("  replicatedJobs:", pattern)], &["f:25:87: warning: JobSet/set…matches nothing"]),
            (&[("timezone: UTC", "timezone: Mars")], &["f:34:38: error: ScaledJob/jobs…must be a zone"]),
        ],
    );
}

#[test]
fn changed_defaults_are_reported_as_info() {
    let background = (
        "      steps:",
        "      analysis: {templates: [templateName: errors], args: [{name: app, value: a}]}\n      steps:",
    );
    let dry_run = ("value: a}]}", "value: a}], dryRun: [metricName: errors]}");
    let delay = ("  - name: errors", "  - name: errors\n    initialDelay: 1h");
    let istio = ("traefik: {weightedTraefikServiceName: split}", "istio: {virtualService: {name: split}}");
    let weighted_experiment =
        ("- pause: {}", "- experiment: {duration: 1m, templates: [{name: a, specRef: canary, weight: 5}]}");
    let port = ("image: web:v1", "image: web:v1\n        ports: [containerPort: 80]");
    let no_policy = (", annotations: {serin.dev/no-data: wait}", "");
    assert_cases(
        WEB,
        &[
            (
                &[no_policy, ("result[0] < 0.05", "none(result, {# > 1})")],
                &["f:42:5: info: AnalysisTemplate/errors…on an empty result or NaN the metric waits"],
            ),
            (
                &[background, delay],
                &["info: Rollout/web: spec.strategy.canary.analysis…metric \"errors\" (after its initialDelay of 1h)"],
            ),
            (&[background, dry_run], &[]),
            (
                &[background, dry_run, ("analysis: {templates", "analysis: {startingStep: 4, templates")],
                &["info…analysis.startingStep…past the last step"],
            ),
            (
                &[
                    ("labels: {app: web}}\n    spec", "labels: {app: web, role: idle}}\n    spec"),
                    ("      steps:", "      canaryMetadata: {labels: {role: canary, new: a}}\n      steps:"),
                ],
                &["info…canaryMetadata.labels[role]…overrides"],
            ),
            (&[istio, weighted_experiment], &["warning…VirtualService", "info…experiment.templates[0].weight…no port"]),
            (&[istio, weighted_experiment, port], &["warning…VirtualService"]),
            (&[("replicas: 4", "replicas: 4\n  rollbackWindow: {revisions: 3}")], &["info…spec.rollbackWindow…stable"]),
        ],
    );
    assert_cases(
        SCALER,
        &[
            (&[(", replicas: 2}", "}")], &["info: Rollout/next…the Deployment's replica count"]),
            (
                &[("Deployment, name: model}", "Deployment, name: model, scaleDown: onsuccess}")],
                &["info…scaleDown…every revision"],
            ),
        ],
    );
}

#[test]
fn misspelt_annotations_and_undeclared_arguments_are_reported() {
    let annotate = |annotations: &str| format!("{{name: web, annotations: {{{annotations}}}}}");
    let known =
        annotate("serin.dev/pod-health-check: 'false', serin.dev/pod-failures: a, serin.dev/revision-outcomes: b");
    assert_cases(
        WEB,
        &[
            (&[("{name: web}", &known)], &[]),
            (&[("{name: web}", &annotate("serin.dev/pod-health-check: 'off'"))], &["error…must be true or false"]),
            (
                &[("{name: web}", &annotate("serin.dev/novel: a, example.com/novel: b"))],
                &["warning…[serin.dev/novel]: unknown key"],
            ),
            (
                &[("{name: web}", &annotate("serin.io/limit-surge: 'true'"))],
                &["warning…did you mean serin.dev/limit-surge?"],
            ),
            (
                &[("no-data: wait", "nodata: wait")],
                &["warning…did you mean serin.dev/no-data?", "warning…an empty result"],
            ),
            (
                &[("value: web}]", "value: web}, {name: ap, value: a}]")],
                &["warning…steps[2].analysis.args[1].name…\"ap\"…did you mean app?"],
            ),
        ],
    );
    let misspelt_label = ("{labels: {app: model}}", "{labels: {app: model, serin.dev/drian: 'true'}}");
    assert_cases(SCALER, &[(&[misspelt_label], &["warning: Deployment/model…did you mean serin.dev/drain?"])]);
    assert_cases(
        OTHERS,
        &[(&[("args: [{name: h,", "args: [{name: zone, value: a}, {name: h,")], &["warning…analyses[0].args[0].name"])],
    );
}

#[test]
fn a_name_means_the_nearest_object() {
    let (rollout, rest) = WEB.split_once("---\n").unwrap();
    let wrong = rest.replace("{app: web}", "{app: db}");
    assert_eq!(lint(&[("a/web", rollout), ("a/rest", rest), ("b/rest", &wrong)]), "");
    assert_eq!(lint(&[("b/web", rollout), ("b/rest", &wrong), ("a/rest", rest)]).matches("selects app=db").count(), 2);
    let said = lint(&[("a/web", WEB), ("a/copy", rollout)]);
    assert!(said.starts_with("a/copy:3:12: warning: Rollout/web: metadata.name: it is also at a/web:3"), "{said}");
}

#[test]
fn no_edit_causes_a_panic_or_shows_a_secret() {
    let secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {k: hunter2}\n";
    let (whole, mut random) = ([WEB, SCALER, OTHERS].map(|text| text.to_owned() + secret), fastrand::Rng::with_seed(7));
    for _ in 0..150 {
        let mut lines: Vec<_> = whole[random.usize(..3)].lines().map(String::from).collect();
        for _ in 0..3 {
            let at = random.usize(..lines.len());
            let key = lines[at].split(':').next().unwrap();
            lines[at] = format!("{key}: {}", ["", "1", "[]", "{}", "[~]", "''", "é", "-1"][random.usize(..8)]);
        }
        assert!(!lint(&[("f", &lines.join("\n"))]).contains("hunter2"));
    }
}

#[test]
fn a_charts_values_are_no_manifest() {
    let mut review = Review::default();
    review.read(&Source::new("values.yaml".into(), b"kind: Rollout\nreplicas: 3\n"), Origin::Folder);
    assert!(review.manifests.is_empty() && review.remarks.is_empty(), "{:?}", review.remarks);
}

#[test]
fn slips_that_public_manifests_make_get_advice_that_points_the_right_way() {
    let experiment = "experiment: {templates: [{name: a, specRef: canary}]}";
    assert_cases(
        WEB,
        &[
            (&[("pause: {}", experiment)], &["warning…steps[1].experiment: it never ends by itself"]),
            (&[("image: web:v1", "image: web:v1\n        volumeMounts:")], &["warning…volumeMounts: it has no value"]),
            (
                &[("image: web:v1", "image: web:v1\n        securityContext: {fsGroup: 1}")],
                &["error…fsGroup: unknown field; it belongs in spec.template.spec.securityContext"],
            ),
            (
                &[("      steps:", "      analysis: {successfulRunHistoryLimit: 1}\n      steps:")],
                &["error…it belongs in spec.analysis"],
            ),
            (&[("< 0.05", "< {{args.app}}"), ("value: web}]}", "value: '0.05'}]}")], &[]),
            (
                &[("< 0.05", "< {{args.app}}"), ("value: web}]}", "value: 5%}]}")],
                &["error…steps[2].analysis.args: with these, successCondition of metric \"errors\" fails"],
            ),
        ],
    );
}

#[test]
fn in_a_folder_only_templates_of_our_kinds_are_remarked_on() {
    let remarks = |text: &str, origin| manifest::read(&Source::new("a.yaml".into(), text.as_bytes()), origin).1.len();
    let named = "metadata: {name: {{ .Release.Name }}}";
    let reference = "spec:\n  scaleTargetRef:\n    apiVersion: argoproj.io/v1alpha1\n    kind: Rollout";
    assert_eq!(remarks(&format!("apiVersion: argoproj.io/v1alpha1\nkind: Rollout\n{named}"), Origin::Chart), 1);
    assert_eq!(
        remarks(
            &format!("apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\n{named}\n{reference}"),
            Origin::Chart
        ),
        0
    );
    for action in ["zones: [ ${{ values.zones }} ]", "{% for zone in zones %}\n- a\n{% endfor %}"] {
        assert_eq!(
            remarks(&format!("apiVersion: example.com/v1\nkind: Cluster\n{action}"), Origin::Folder),
            0,
            "{action}"
        );
    }
}
