//! ScaledObjects, ScaledJobs and their authentications.

use serde_json::json;
use serin_crds::FieldError;
use serin_crds::keda::{AuthenticationSpec, TriggerSpec};
use serin_scaling::{traps, trigger};

use super::Case;
use crate::index::Authentications;
use crate::runtime::object::{Kind, ObjectRef};
use crate::scaling;

/// A scaler with more is refused.
const MOST_TRIGGERS: usize = 32;

impl Case<'_> {
    pub(super) fn scaled_object(&mut self) -> Option<()> {
        let family = |case: &Self| case.inquiry.index().scaled_family(&case.key);
        let scaler = family(self)?.scaler;
        let spec = scaler.spec.clone().map_err(|problem| self.errors([problem])).ok()?;
        for (kind, other) in self.inputs.scalers_of(&spec.scale_target_ref.name) {
            let key = self.key.neighbour(kind, other.name());
            if key != self.key {
                self.add(&key, other);
            }
        }
        let target = scaler.target_key().filter(|key| key.kind != Kind::Located && !key.name().is_empty());
        if let Some(key) = target.filter(|key| self.inputs.find(key).is_empty()) {
            self.missing("spec.scaleTargetRef.name", &key);
        }
        self.scaler(&spec.triggers, family(self)?.authentications);
        self.warnings(traps::find(&spec));
        Some(())
    }

    pub(super) fn scaled_job(&mut self) -> Option<()> {
        let family = self.inquiry.index().job_family(&self.key)?;
        let spec = family.scaler.spec.clone().map_err(|problem| self.errors([problem])).ok()?;
        self.scaler(&spec.triggers, family.authentications);
        Some(())
    }

    pub(super) fn authentication(&mut self) -> Option<()> {
        let field = self.decode::<AuthenticationSpec>()?.unsupported_field()?;
        let detail = "Serin does not support it; put the value in a Secret, and name that in secretTargetRef";
        self.errors([FieldError::forbidden(format!("spec.{field}"), detail)]);
        Some(())
    }

    fn scaler(&mut self, triggers: &[TriggerSpec], authentications: Authentications) {
        let mut problems = Vec::new();
        for (at, (spec, named)) in triggers.iter().zip(authentications).enumerate().take(MOST_TRIGGERS) {
            let path = format!("spec.triggers[{at}]");
            self.report_refused_trigger_url(&path, spec);
            let parameters = named.map_or(Some(Vec::new()), |(key, _)| self.parameters(&key, &path));
            let is_supplied = |name: &str| parameters.as_ref().is_none_or(|all| all.iter().any(|it| it == name));
            match trigger::rehearse(spec, is_supplied) {
                Ok(unread) => self.warnings(unread.into_iter().map(|problem| problem.under(&path))),
                Err(problem) => problems.push(problem.under(&path)),
            }
        }
        self.errors(scaling::problem(self.inquiry.index(), &self.key).into_iter().chain(problems));
    }

    /// The names of those that an authentication gives, if it is among the inputs.
    fn parameters(&mut self, key: &ObjectRef, trigger: &str) -> Option<Vec<String>> {
        let Some(found) = self.inputs.find(key).pop().filter(|_| !key.name().is_empty()) else {
            self.missing(format!("{trigger}.authenticationRef.name"), key);
            self.stand_in(key, json!({}));
            return None;
        };
        let spec = found.spec::<AuthenticationSpec>();
        self.add(key, found);
        let spec = spec.ok().filter(|spec| spec.unsupported_field().is_none())?;
        let stored = spec.config_map_target_ref.into_iter().chain(spec.secret_target_ref).map(|it| it.parameter);
        Some(stored.chain(spec.env.into_iter().map(|it| it.parameter)).collect())
    }
}
