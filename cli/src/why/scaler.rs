//! A ScaledObject or ScaledJob. Its planner's reason rests on readings and their history, so it comes from status.

use anyhow::Result;
use serin_crds::keda::{LABEL_SCALED_JOB, ScaledJobSpec, ScaledObjectSpec, ScalerStatus, TriggerSpec};
use serin_crds::names::{STATUS_FALSE, STATUS_TRUE, STATUS_UNKNOWN};

use super::{Explanation, pods};
use crate::api::{Api, Kind, Object};

const PAUSE_ANNOTATIONS: &str = "autoscaling.keda.sh/paused";

pub async fn explain(api: &Api, kind: Kind, object: &Object) -> Result<Explanation> {
    let status: ScalerStatus = object.status()?;
    let is = |type_: &str, state: &str| status.condition(type_).filter(|condition| condition.status == state);
    // The first that holds outranks the others.
    let states = [
        ("Degraded", "Its triggers fail, so it holds the fallback count.", is("Fallback", STATUS_TRUE)),
        ("Degraded", "It cannot scale.", is("Ready", STATUS_FALSE)),
        ("Paused", "An annotation holds it.", is("Paused", STATUS_TRUE)),
        ("Progressing", "It waits for busy pods to finish before it removes them.", is("Draining", STATUS_TRUE)),
        ("Degraded", "A trigger fails, so the count may rise but not fall.", is("Ready", STATUS_UNKNOWN)),
        ("Healthy", "It follows its triggers.", status.condition("Scaling").or(status.condition("Ready"))),
    ];
    let holding = states.into_iter().find_map(|(phase, summary, condition)| Some((phase, summary, condition?)));
    let mut out = Explanation::about(kind, object, holding.map_or("Pending", |(phase, ..)| phase));
    match holding {
        _ if !status.hpa_name.is_empty() => {
            out.because("RunByKEDA", format!("KEDA runs it, with the HorizontalPodAutoscaler {}.", status.hpa_name));
        }
        Some((_, summary, condition)) => out.because(&condition.reason, summary),
        None => out.because("NotServed", "No controller has seen it. Serin needs --controllers scaling."),
    }
    let is_plain = |type_: &str, state: &str| {
        matches!((type_, state), ("Ready", STATUS_TRUE) | ("Paused" | "Fallback", STATUS_FALSE))
    };
    for condition in status.conditions.iter().filter(|it| !is_plain(&it.type_, &it.status)) {
        out.cite(if condition.type_ == "Ready" { "Problem" } else { &condition.type_ }, &condition.message);
    }
    // Its conditions have no times. This one is of when activity began or ended.
    out.since = status.last_active_time.filter(|_| out.phase == "Healthy").map(|time| time.0);

    let triggers = match kind {
        Kind::ScaledJob => object.spec::<ScaledJobSpec>().map(|spec| spec.triggers),
        _ => object.spec::<ScaledObjectSpec>().map(|spec| spec.triggers),
    };
    triggers.iter().flatten().for_each(|trigger| out.cite("Trigger", describe(trigger)));
    if kind == Kind::ScaledJob {
        pods::cite_labelled(&mut out, api, LABEL_SCALED_JOB).await;
    }
    let annotations = object.metadata.annotations.iter().flatten().map(|(key, _)| key);
    for pause in annotations.filter(|key| key.starts_with(PAUSE_ANNOTATIONS)) {
        out.suggest(format!("kubectl annotate {} {} {pause}-", kind.name().to_lowercase(), object.name()), "resume");
    }
    if out.phase == "Degraded" {
        out.suggest_edit();
    }
    Ok(out)
}

/// Addresses are left out, since they may hold passwords.
fn describe(trigger: &TriggerSpec) -> String {
    let is_shown = |key: &str| {
        let key = key.to_lowercase();
        ["query", "threshold", "value", "length", "replicas", "start", "end"].iter().any(|end| key.ends_with(end))
    };
    let settings = trigger.metadata.iter().filter(|(key, _)| is_shown(key)).map(|(key, it)| format!(", {key}: {it}"));
    format!("{}{}", trigger.type_, settings.collect::<String>())
}
