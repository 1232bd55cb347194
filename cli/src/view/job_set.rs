//! A JobSet, as `get` shows it.

use anyhow::Result;
use serin_crds::jobset::{
    COMPLETED, INVALID_SPEC, JobSetSpec, JobSetStatus, RESTARTING, ReplicatedJob, RestartBudget, SUSPENDED,
    WRITE_REFUSED,
};

use crate::api::Object;
use crate::output::marks::Mark;
use crate::output::{Table, Text};

const COLUMNS: [&str; 9] =
    ["REPLICATED JOB", "JOBS", "ACTIVE", "READY", "SUCCEEDED", "FAILED", "SUSPENDED", "RECREATED", "WAITS FOR"];

pub fn render(object: &Object, colors: bool) -> Result<String> {
    // Status says what is wrong with a spec that cannot be read.
    let (spec, status): (JobSetSpec, JobSetStatus) = (object.spec().unwrap_or_default(), object.status()?);
    let (state, message) = state(&spec, &status);
    let summary = [
        Some(("Name:", object.name().into())),
        Some(("Namespace:", object.namespace().into())),
        Some(("Status:", state)),
        message.map(|message| ("Message:", message.into())),
        spec.coordinator_address(object.name()).map(|address| ("Coordinator:", address.into())),
        Some(("Restarts:", status.restarts.to_string().into())),
    ];
    let summary: Vec<_> = summary.into_iter().flatten().map(|(label, value)| vec![Text::from(label), value]).collect();
    let (entries, budgets) = (&spec.replicated_jobs, spec.budgets(&status));
    let tables = [
        Some(Table::default().render(&summary, colors)),
        (!entries.is_empty()).then(|| Table::headed(&COLUMNS, entries.iter().map(|it| entry_row(it, &status)), colors)),
        (!budgets.is_empty()).then(|| Table::headed(&["BUDGET", "LEFT"], budgets.iter().map(budget_row), colors)),
    ];
    Ok(tables.into_iter().flatten().collect::<Vec<_>>().join("\n"))
}

fn state(spec: &JobSetSpec, status: &JobSetStatus) -> (Text, Option<String>) {
    if let Some(state) = status.outcome() {
        let mark = if state == COMPLETED { Mark::Good } else { Mark::Bad };
        return (mark.before(state), status.end().map(|end| end.message.clone()));
    }
    let states = [
        (INVALID_SPEC, Mark::Warning),
        (WRITE_REFUSED, Mark::Warning),
        (SUSPENDED, Mark::Paused),
        (RESTARTING, Mark::Working),
    ];
    let told = states
        .into_iter()
        .find_map(|(type_, mark)| Some((mark.before(type_), Some(status.holding(type_)?.message.clone()))));
    told.unwrap_or_else(|| match spec.managed_by.as_ref().filter(|_| spec.is_managed_elsewhere()) {
        _ if *status != JobSetStatus::default() => (Mark::Working.before("Running"), None),
        Some(manager) => (Mark::Waiting.before("Pending"), Some(format!("It is managed by {manager}"))),
        None => (
            Mark::Waiting.before("Pending"),
            Some("Nobody runs it yet: does the controller have --controllers jobset?".into()),
        ),
    })
}

fn entry_row(entry: &ReplicatedJob, status: &JobSetStatus) -> Vec<Text> {
    let counts = status.of(&entry.name).cloned().unwrap_or_default();
    let recreated = counts.job_restarts.iter().copied().fold(0, i32::saturating_add);
    let numbers = [
        entry.replicas.unwrap_or(1),
        counts.active,
        counts.ready,
        counts.succeeded,
        counts.failed,
        counts.suspended,
        recreated,
    ];
    let waits = entry.depends_on.iter().map(|it| format!("{} ({:?})", it.name, it.status).into());
    let cells = [entry.name.clone()].into_iter().chain(numbers.map(|number| number.to_string()));
    cells.map(Text::from).chain([Text::join(waits, ", ")]).collect()
}

fn budget_row(budget: &RestartBudget) -> Vec<Text> {
    vec![budget.to_string().into(), format!("{} of {}", budget.remaining, budget.limit).into()]
}
