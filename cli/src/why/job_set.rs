//! A JobSet. Its planner writes each reason into a condition.

use anyhow::Result;
use serin_crds::jobset::*;

use super::{Explanation, pods};
use crate::api::{Api, Kind, Object};
use crate::view::created;

pub async fn explain(api: &Api, object: &Object) -> Result<Explanation> {
    let (spec, status): (JobSetSpec, JobSetStatus) = (object.spec().unwrap_or_default(), object.status()?);
    let states = [
        (FAILED, "Failed", "It has failed."),
        (COMPLETED, "Successful", "It has completed."),
        (INVALID_SPEC, "Degraded", "Its spec is invalid."),
        (WRITE_REFUSED, "Degraded", "A write that it needs is refused. It goes on by itself once that is allowed."),
        (SUSPENDED, "Paused", "It is suspended."),
        (RESTARTING, "Progressing", "It is restarting its Jobs."),
        (STARTUP_IN_PROGRESS, "Progressing", "It starts its Jobs in order."),
    ];
    let holding = states.into_iter().find_map(|(type_, phase, summary)| Some((status.holding(type_)?, phase, summary)));
    let is_unseen = status == JobSetStatus::default();
    let phase = holding.map_or(if is_unseen { "Pending" } else { "Running" }, |(_, phase, _)| phase);
    let mut out = Explanation::about(Kind::JobSet, object, phase);
    out.since = holding.map(|(condition, ..)| condition.last_transition_time.0).or(created(object));
    match (holding, spec.managed_by.as_ref().filter(|_| spec.is_managed_elsewhere())) {
        (Some((condition, _, summary)), _) => {
            out.because(&condition.reason, summary);
            out.cite("Cause", &condition.message);
        }
        (None, Some(manager)) => out.because("ManagedElsewhere", format!("It is managed by {manager}.")),
        _ if is_unseen => out.because("NotServed", "No controller has seen it. Serin needs --controllers jobset."),
        _ => out.because("Jobs", "It waits for its Jobs to finish."),
    }
    spec.replicated_jobs.iter().for_each(|entry| out.cite("Jobs", progress(entry, &status)));
    for budget in spec.budgets(&status) {
        out.cite("Restarts", format!("{} of {} left under {budget}", budget.remaining, budget.limit));
    }
    if phase != "Successful" {
        pods::cite_labelled(&mut out, api, LABEL_NAME).await;
    }
    match holding.map(|(condition, ..)| condition.type_.as_str()) {
        Some(INVALID_SPEC) => out.suggest_edit(),
        Some(WRITE_REFUSED) => out.suggest("kubectl describe resourcequota", "see whether a quota is used up"),
        Some(SUSPENDED) => {
            let patch = r#"--type merge -p '{"spec":{"suspend":false}}'"#;
            out.suggest(format!("kubectl patch jobset {} {patch}", object.name()), "resume");
        }
        Some(FAILED) => {
            out.suggest(format!("kubectl logs -l {LABEL_NAME}={}", object.name()), "read what its pods printed")
        }
        _ => {}
    }
    Ok(out)
}

fn progress(entry: &ReplicatedJob, status: &JobSetStatus) -> String {
    let ReplicatedJobStatus { active, ready, succeeded, failed, suspended, .. } =
        status.of(&entry.name).cloned().unwrap_or_default();
    let (name, wanted) = (&entry.name, entry.replicas.unwrap_or(1));
    if [active, ready, succeeded, failed, suspended] == [0; 5] && !entry.depends_on.is_empty() {
        let needs: Vec<_> = entry.depends_on.iter().map(|it| format!("{} to be {:?}", it.name, it.status)).collect();
        return format!("{name} waits for {}", needs.join(" and "));
    }
    format!("{name}: of {wanted}, {active} active, {ready} ready, {succeeded} succeeded, {failed} failed")
}
