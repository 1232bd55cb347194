//! A ScaledObject or ScaledJob, as `get` shows it.

use anyhow::Result;
use console::Color;
use jiff::Timestamp;
use serin_crds::keda::{ScaledJobSpec, ScaledObjectSpec, ScalerCondition, ScalerStatus, TriggerSpec};

use crate::api::{Kind, Object};
use crate::output::{Table, Text, age};

pub fn render(kind: Kind, object: &Object, now: Timestamp, colors: bool) -> Result<String> {
    let status: ScalerStatus = object.status()?;
    let mut rows = Vec::new();
    let mut add = |label: &str, value: Text| rows.push(vec![label.into(), value]);
    add("Name:", object.name().into());
    add("Namespace:", object.namespace().into());
    let triggers = if kind == Kind::ScaledJob {
        let spec: ScaledJobSpec = object.spec()?;
        let (min, max) = serin_scaling::jobs::bounds(&spec);
        add("Jobs:", format!("{min} to {max}").into());
        spec.triggers
    } else {
        let spec: ScaledObjectSpec = object.spec()?;
        add("Target:", format!("{} {}", spec.scale_target_ref.kind(), spec.scale_target_ref.name).into());
        let idle = spec.idle_replica_count.map(|count| format!(", and {count} when idle"));
        add("Replicas:", format!("{} to {}{}", spec.min(), spec.max(), idle.unwrap_or_default()).into());
        spec.triggers
    };
    if !status.hpa_name.is_empty() {
        add("Run by:", format!("KEDA, with the HorizontalPodAutoscaler {}", status.hpa_name).into());
    } else if status.conditions.is_empty() {
        add("Run by:", "nobody yet: does the controller have --controllers scaling?".into());
    }
    let is_telling = |it: &&ScalerCondition| it.status == "True" || matches!(it.type_.as_str(), "Ready" | "Active");
    for condition in status.conditions.iter().filter(is_telling) {
        add(&format!("{}:", condition.type_), describe(condition));
    }
    let is_active = status.condition("Active").is_some_and(|it| it.status == "True");
    if let Some(time) = status.last_active_time.filter(|_| !is_active) {
        add("Last active:", format!("{} ago", age(now.duration_since(time.0))).into());
    }
    let lines = triggers.iter().enumerate().flat_map(|(at, trigger)| metric_rows(at, trigger, &status));
    let triggers = Table::headed(&["TRIGGER", "TYPE", "METRIC", "ACTIVE", "FAILURES"], lines, colors);
    Ok(format!("{}\n{triggers}", Table::default().render(&rows, colors)))
}

fn describe(ScalerCondition { type_, status, message, .. }: &ScalerCondition) -> Text {
    let color = match (type_.as_str(), status.as_str()) {
        ("Scaling" | "Draining", _) => return message.as_str().into(),
        ("Ready", "True") => Some(Color::Green),
        ("Ready", "False") => Some(Color::Red),
        ("Active", _) => None,
        _ => Some(Color::Yellow),
    };
    Text::colored(status, color).then(if message.is_empty() { String::new() } else { format!(" ({message})") })
}

fn metric_rows(at: usize, trigger: &TriggerSpec, status: &ScalerStatus) -> Vec<Vec<Text>> {
    let name = if trigger.name.is_empty() { at.to_string() } else { trigger.name.clone() };
    let row = |metric: &str| {
        let active = status.triggers_activity.get(metric).map(|it| it.is_active.to_string());
        let failures = status.health.get(metric).map(|it| it.number_of_failures.to_string());
        let cells =
            [&name, &trigger.type_, metric, active.as_deref().unwrap_or("-"), failures.as_deref().unwrap_or("-")];
        cells.map(Text::from).to_vec()
    };
    let metrics = status.external_metric_names.iter().filter(|metric| metric.starts_with(&format!("s{at}-")));
    let rows: Vec<_> = metrics.map(|metric| row(metric)).collect();
    if rows.is_empty() { vec![row("-")] } else { rows }
}
