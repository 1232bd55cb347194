//! Whether a ScaledObject is ours to run, and can be run.

use std::sync::Arc;

use serin_crds::FieldError;
use serin_crds::keda::{ANNOTATION_TRANSFER_HPA, ScaledObjectSpec};
use serin_scaling::{Switches, validation};

use crate::index::{Meta, ScaledFamily, ScalingScope};
use crate::scaling::{TAKE_OVER, check_authentications};

pub struct Sound {
    pub spec: Arc<ScaledObjectSpec>,
    pub switches: Switches,
}

pub enum Standing {
    /// Nothing is written, for this reason.
    LeftToKeda(String),
    Refused(FieldError),
    /// Its target has yet to be found.
    Sound(Sound),
}

impl Standing {
    pub fn of(family: &ScaledFamily, scope: &ScalingScope) -> Self {
        let scaler = &family.scaler;
        let checked = check(family);
        let Some(kedas) = family.autoscalers.iter().find(|it| it.is_child_of(&scaler.meta)) else {
            return checked.map_or_else(Self::Refused, Self::Sound);
        };
        let has = format!("It has KEDA's HorizontalPodAutoscaler {}", kedas.key.name());
        match checked {
            // KEDA may be able to run what we cannot.
            Err(problem) => Self::LeftToKeda(format!("{has}, and Serin could not take its place: {problem}")),
            Ok(sound) if scope.takes_over || scaler.annotations.get(TAKE_OVER) == Some("true") => Self::Sound(sound),
            Ok(_) => {
                Self::LeftToKeda(format!("{has}. Once KEDA no longer serves it, annotate it with {TAKE_OVER}=true"))
            }
        }
    }
}

pub fn check(family: &ScaledFamily) -> Result<Sound, FieldError> {
    let ScaledFamily { scaler, rival, autoscalers, authentications, .. } = family;
    let spec = scaler.spec.clone()?;
    validation::scaled_object(&spec)?;
    let switches = validation::switches(|key| scaler.annotations.get(key))?;
    let transfers = scaler.annotations.get(ANNOTATION_TRANSFER_HPA) == Some("true");
    let is_ours_to_replace = |autoscaler: &&Meta| {
        let is_named = autoscaler.key.name() == spec.advanced.horizontal_pod_autoscaler_config.name;
        autoscaler.is_child_of(&scaler.meta) || (transfers && is_named)
    };
    if let Some(other) = rival.as_ref().or(autoscalers.iter().find(|it| !is_ours_to_replace(it)).map(|it| &it.key)) {
        let detail = format!("{} {:?} already scales it: delete one of the two", other.kind, other.name());
        return Err(FieldError::invalid("spec.scaleTargetRef.name", &spec.scale_target_ref.name, detail));
    }
    // A pause is obeyed, and a deletion finished, whatever has become of the credentials.
    if !switches.is_paused && !scaler.life.is_ending {
        check_authentications(authentications)?;
    }
    Ok(Sound { spec, switches })
}
