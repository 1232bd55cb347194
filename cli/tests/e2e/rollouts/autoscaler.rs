//! A real HorizontalPodAutoscaler on the scale subresource. Only its metrics API is a stand-in.

use serde_json::json;

use crate::support::*;

#[test]
fn surplus_canary_pods_raise_the_count_unless_they_are_kept_out_of_it() {
    with_a_lab_of_its_own(|| {
        serve_api("external.metrics.k8s.io/v1beta1", |_| external_metric(100.0));
        let [plain, shielded] = [false, true].map(|excludes| {
            let app = App::new("autoscaler");
            app.add_services(&["stable", "canary"]);
            let canary = merged(pausing_at(&[10]), json!({"trafficRouting": {}, "stableService": "stable", "canaryService": "canary"}));
            let annotations = json!({"serin.dev/hpa-excludes-surplus": excludes.to_string(), "serin.dev/drain-seconds": "0"});
            app.add(merged(rollout("web", 10, canary), json!({"metadata": {"annotations": annotations}})));
            app.wait_for_phase("Healthy");
            app.set_image("v2");
            app.wait_for_pause_at(1);
            app.wait_for_status("counts the canary", |status| status["replicas"] == 11);
            let external = json!({"metric": {"name": "queue"}, "target": {"type": "AverageValue", "averageValue": "10"}});
            let target = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "web"});
            let spec = json!({"scaleTargetRef": target, "maxReplicas": 20, "metrics": [{"type": "External", "external": external}]});
            app.apply_json(&object("HorizontalPodAutoscaler", "web", spec));
            app
        });
        // Eleven pods are within its tolerance of the ten that are needed, so it takes them for the right number.
        plain.wait_for_sizes("v1=11 v2=2");
        let judged = shielded.wait_until("HorizontalPodAutoscaler", "web", "has its metric", |it| {
            it["status"]["currentMetrics"][0]["external"].is_object()
        });
        assert_eq!((&judged["status"]["desiredReplicas"], shielded.sizes().as_str()), (&json!(10), "v1=10 v2=1"));
        shielded.patch("HorizontalPodAutoscaler", "web", json!({"spec": {"minReplicas": 12}}));
        shielded.wait_for_sizes("v1=12 v2=2");
    });
}
