//! The Experiments' Services that get a share of the traffic.

use serin_crds::RolloutStatus;

use crate::experiment;
use crate::index::Family;
use crate::rollout::experiments;
use crate::rollout::view::View;
use crate::traffic::{Guest, Guests};

/// With none wanted. A route is written before the status that records it, so status alone may not know them all.
pub fn known(family: &Family) -> Guests {
    let recorded = family.rollout.routed_experiment_services().map(Into::into);
    Guests {
        wanted: Vec::new(),
        known: family.experiments.iter().flat_map(|it| it.service_names()).chain(recorded).collect(),
    }
}

/// Each is wanted only while the current Experiment runs and has pods for it.
pub fn of(view: &View, status: &RolloutStatus) -> Guests {
    let mut guests = known(&view.observed.family);
    let step = view.step(status).and_then(|step| step.experiment.as_ref());
    let running =
        experiments::current(view, status).filter(|it| it.status.available_at.is_some() && !it.status.phase.is_final());
    let Some((step, running)) = step.zip(running.filter(|it| !it.terminating)) else { return guests };
    for part in &step.templates {
        let state = running.status.template_statuses.iter().find(|state| state.name == part.name);
        let state = state.filter(|it| experiment::is_serving(it) && !it.service_name.is_empty());
        let template = running.templates().iter().find(|template| template.name == part.name);
        if let Some(((state, template), weight)) = state.zip(template).zip(part.weight) {
            guests.wanted.push(Guest {
                service: state.service_name.clone(),
                hash: state.pod_template_hash.clone(),
                ports: experiment::ports(template),
                weight,
            });
        }
    }
    guests
}
