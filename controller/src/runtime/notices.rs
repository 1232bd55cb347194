//! Says a lasting trouble once, however many requests run into it.

use std::collections::HashSet;

use parking_lot::Mutex;

use super::api::ApiError;
use super::object::Kind;
use super::write::{Purpose, Refusal};

#[derive(Default)]
pub struct Notices {
    standing: Mutex<HashSet<Trouble>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Trouble {
    Unreachable,
    Unauthenticated,
    Missing(Kind),
    WatchFailing(Kind),
    Forbidden(Kind, &'static str),
    Refused(Kind, Purpose),
}

impl Notices {
    /// Logs `error` if it is the first of a trouble that concerns the whole controller, rather than one object.
    pub fn failed(&self, kind: Kind, verb: &'static str, error: &ApiError) {
        let Some(trouble) = Trouble::of(kind, verb, error) else { return };
        if self.standing.lock().insert(trouble) {
            tracing::error!("{}; Serin keeps trying, and does not repeat this", explain(kind, verb, error));
        }
    }

    /// Logs that the watch of `kind` is down. `error` is its last one, and is absent if the server has not answered.
    pub fn watch_failed(&self, kind: Kind, error: Option<&ApiError>, cause: &str) {
        match error.filter(|error| Trouble::of(kind, WATCH, error).is_some()) {
            Some(error) => self.failed(kind, WATCH, error),
            None => {
                if self.standing.lock().insert(Trouble::WatchFailing(kind)) {
                    tracing::error!("The watch of {} is failing: {cause}; Serin keeps trying", kind.plural());
                }
            }
        }
    }

    pub fn watch_established(&self, kind: Kind) {
        self.succeeded(kind);
        if self.standing.lock().remove(&Trouble::WatchFailing(kind)) {
            tracing::info!("The watch of {} works again", kind.plural());
        }
    }

    /// Logs a refusal that cannot be reported on its object, once for each kind and purpose.
    pub fn refused(&self, refusal: &Refusal) {
        let trouble = Trouble::Refused(refusal.target.kind, refusal.purpose);
        if !lacks_right(&refusal.cause.to_string()) && self.standing.lock().insert(trouble) {
            let namespace = refusal.target.namespace();
            tracing::error!(namespace, "{refusal}; Serin keeps trying, and does not repeat this");
        }
    }

    /// Ends the troubles that a successful request disproves. A right may be missing in some namespaces only, so
    /// success in another does not end that one.
    pub fn succeeded(&self, kind: Kind) {
        let mut standing = self.standing.lock();
        if standing.is_empty() {
            return;
        }
        if standing.remove(&Trouble::Unreachable) | standing.remove(&Trouble::Unauthenticated) {
            tracing::info!("The API server answers again");
        }
        if standing.remove(&Trouble::Missing(kind)) {
            tracing::info!("The API server serves {} again", kind.plural());
        }
    }
}

impl Trouble {
    fn of(kind: Kind, verb: &'static str, error: &ApiError) -> Option<Self> {
        match error {
            ApiError::Unanswered(_) => Some(Self::Unreachable),
            ApiError::Answered { code: 401, .. } => Some(Self::Unauthenticated),
            ApiError::Answered { code: 404, .. } if verb == WATCH => Some(Self::Missing(kind)),
            ApiError::Answered { code: 403, message } if lacks_right(message) => Some(Self::Forbidden(kind, verb)),
            ApiError::Answered { .. } => None,
        }
    }
}

/// Quotas and webhooks answer 403 too, and concern one object. These are the authorizer's words.
fn lacks_right(message: &str) -> bool {
    message.contains("\" cannot ")
}

pub const WATCH: &str = "list and watch";

/// What went wrong, and the remedy.
pub fn explain(kind: Kind, verb: &'static str, error: &ApiError) -> String {
    let plural = kind.plural();
    match Trouble::of(kind, verb, error) {
        Some(Trouble::Unreachable) => {
            format!("Cannot reach the API server ({error}): check that it is up, and --kubeconfig and --context")
        }
        Some(Trouble::Unauthenticated) => {
            format!("The API server rejects our credentials ({error}): renew the token or certificate")
        }
        Some(Trouble::Missing(_)) if kind.is_route() => {
            format!("The cluster has no CRD for {plural}: install the router, which is noticed within ten seconds")
        }
        Some(Trouble::Missing(_)) => format!(
            "The cluster has no CRD for {plural}: install it with `serin crds{} | kubectl apply --server-side -f -`",
            kind.crd_flags()
        ),
        Some(Trouble::Forbidden(..)) => {
            format!("Serin lacks the right to {verb} {plural} ({error}): grant it to the controller's account")
        }
        Some(Trouble::Refused(..) | Trouble::WatchFailing(_)) | None => format!("Cannot {verb} {plural}: {error}"),
    }
}
