//! ScaledObjects that are valid, and do not do what their author meant.

use serin_crds::FieldError;
use serin_crds::keda::{ScaledObjectSpec, TriggerSpec};

/// Each leaves a level, which does not grow with the work.
const LEVELLERS: [&str; 4] = ["avg", "max", "min", "quantile"];

pub fn find(spec: &ScaledObjectSpec) -> Vec<FieldError> {
    let triggers = spec.triggers.iter().enumerate().filter(|_| spec.modifiers().is_none());
    let capped = triggers.filter_map(|(at, it)| Some(level_taken_for_total(it)?.under(format!("spec.triggers[{at}]"))));
    capped.chain(never_woken(spec)).collect()
}

fn query(trigger: &TriggerSpec) -> Option<String> {
    trigger.metadata.get("query").filter(|_| trigger.type_ == "prometheus").map(|query| query.to_lowercase())
}

fn is_about_gpus(query: &str) -> bool {
    ["dcgm_", "nvidia_", "gpu_util", "duty_cycle"].iter().any(|sign| query.contains(sign))
}

/// The threshold and the highest value of a query that says how busy pods are. A mean of a queue's length is no such.
fn utilisation(trigger: &TriggerSpec) -> Option<(f64, f64)> {
    let (query, threshold) = (query(trigger)?, trigger.metadata.get("threshold")?.trim().parse::<f64>().ok()?);
    let mut words = query.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let outermost = words.find(|word| LEVELLERS.contains(word) || matches!(*word, "sum" | "count"))?;
    let is_share = (0.001..1.0).contains(&threshold) || (is_about_gpus(&query) && (1.0..=100.0).contains(&threshold));
    (LEVELLERS.contains(&outermost) && is_share).then_some((threshold, if threshold <= 1.0 { 1.0 } else { 100.0 }))
}

fn level_taken_for_total(trigger: &TriggerSpec) -> Option<FieldError> {
    let (threshold, full) = utilisation(trigger).filter(|_| trigger.metric_type != "Value")?;
    let message = format!(
        "AverageValue, the default, takes the query for the total work of all pods, but it gives a level such as a \
         mean. At {full} that asks for ceil({full} / {threshold}) = {} replicas, however many are busy; set \
         metricType: Value, or make the query a sum",
        (full / threshold).ceil()
    );
    Some(FieldError::new("metricType", message))
}

fn never_woken(spec: &ScaledObjectSpec) -> Option<FieldError> {
    let (field, floor) = spec.idle_replica_count.map_or(("minReplicaCount", spec.min()), |it| ("idleReplicaCount", it));
    let needs_pods = |it: &TriggerSpec| query(it).is_some_and(|query| is_about_gpus(&query));
    let mut wakers = spec.triggers.iter().filter(|trigger| !trigger.is_resource()).peekable();
    let message = "it may go to 0, where the pods' GPU series disappears and reads as 0, so that nothing wakes it; \
                   set it to 1 or more, or add a trigger that does not depend on the pods, such as a queue's length";
    (floor == 0 && wakers.peek().is_some() && wakers.all(needs_pods))
        .then(|| FieldError::new(format!("spec.{field}"), message))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn only_a_level_taken_for_a_total_and_a_series_that_vanishes_are_traps() {
        let (capped, asleep) = ("spec.triggers[0].metricType", "spec.minReplicaCount");
        for (query, threshold, metric_type, least, expected) in [
            ("avg(DCGM_FI_PROF_GR_ENGINE_ACTIVE)", "0.8", "", 0, &[capped, asleep][..]),
            ("avg by (app) (DCGM_FI_DEV_GPU_UTIL)", "80", "AverageValue", 1, &[capped]),
            ("max(sum by (pod) (busy_share))", "0.7", "", 1, &[capped]),
            ("avg(DCGM_FI_PROF_GR_ENGINE_ACTIVE)", "0.8", "Value", 1, &[]),
            ("sum(avg by (pod) (DCGM_FI_PROF_GR_ENGINE_ACTIVE))", "0.8", "", 0, &[asleep]),
            ("max(queue_length)", "5", "", 0, &[]),
        ] {
            let metadata = json!({"query": query, "threshold": threshold});
            let trigger = json!({"type": "prometheus", "metricType": metric_type, "metadata": metadata});
            let spec = serde_json::from_value(json!({"minReplicaCount": least, "triggers": [trigger]})).unwrap();
            assert_eq!(super::find(&spec).iter().map(|it| &it.path).collect::<Vec<_>>(), expected, "{query}");
        }
    }
}
