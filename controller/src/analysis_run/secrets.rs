//! Reads the Secrets that a run's arguments and providers name: by name, each time they are needed.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;
use serin_analysis::{Due, Measured, Outcome, Profile, ProfileKeys, Secrets, arguments};
use serin_crds::{AnalysisRunSpec, SecretKeyRef};

use crate::runtime::api::ApiError;
use crate::runtime::budget::Priority;
use crate::runtime::executor::{Executor, Failure};
use crate::runtime::object::{Kind, ObjectRef};

/// Of all the secret arguments of a run, and of a provider's Secret. Redaction holds about twenty spellings of each.
const MAX_SECRET_KIB: usize = 64;

/// The inner error is the user's to fix, and ends the run. The outer one is transient, and is not recorded in the run.
pub async fn read(
    executor: &Executor,
    run: &ObjectRef,
    spec: &AnalysisRunSpec,
    priority: Priority,
) -> Result<Result<Secrets, String>, Failure> {
    Ok(read_with_size(executor, run, spec, priority).await?.map(|(secrets, _)| secrets))
}

/// As [`read`], with the size of the values in bytes.
pub async fn read_with_size(
    executor: &Executor,
    run: &ObjectRef,
    spec: &AnalysisRunSpec,
    priority: Priority,
) -> Result<Result<(Secrets, usize), String>, Failure> {
    // Grouped by Secret, so that only one is in memory at a time.
    let mut references: BTreeMap<&str, Vec<(&str, &str)>> = BTreeMap::new();
    for (argument, SecretKeyRef { name, key }) in arguments::secret_refs(spec) {
        references.entry(name).or_default().push((argument, key));
    }
    let (mut secrets, mut total_bytes) = (Secrets::default(), 0);
    for (name, references) in references {
        let data = read_keys(executor, &run.neighbour(Kind::Secret, name), priority).await?;
        for (argument, key) in references {
            let problem = |detail: &str| Ok(Err(format!("args.{argument}: Secret {name:?} {detail}")));
            let value = match data.as_ref().map(|data| data.get(key)) {
                Ok(Some(value)) => value,
                Ok(None) => return problem(&format!("has no key {key:?}; add it, or correct secretKeyRef.key")),
                Err(detail) => return problem(detail),
            };
            total_bytes += value.len();
            if total_bytes > MAX_SECRET_KIB << 10 {
                return problem(&format!(
                    "takes the secret arguments past the limit of {MAX_SECRET_KIB} KiB; use shorter values"
                ));
            }
            secrets.insert(argument, value);
        }
    }
    Ok(Ok((secrets, total_bytes)))
}

/// The inner error is that of one measurement.
pub async fn read_profile(
    executor: &Executor,
    namespace: &str,
    profile: &Profile,
    priority: Priority,
) -> Result<Result<ProfileKeys, String>, Failure> {
    if let Some(keys) = profile.from_environment() {
        return Ok(Ok(keys));
    }
    let found = read_keys(executor, &ObjectRef::new(Kind::Secret, namespace, &profile.secret), priority).await?;
    let found = found.and_then(|keys| match count_bytes(&keys) <= MAX_SECRET_KIB << 10 {
        true => Ok(keys),
        false => {
            Err(format!("is larger than the limit of {MAX_SECRET_KIB} KiB; move its other keys to another Secret"))
        }
    });
    Ok(found.map_err(|detail| format!("Secret {:?} {detail}", profile.secret)))
}

pub fn count_bytes(keys: &ProfileKeys) -> usize {
    keys.iter().map(|(key, value)| key.len() + value.len()).sum()
}

async fn read_keys(
    executor: &Executor,
    secret: &ObjectRef,
    priority: Priority,
) -> Result<Result<ProfileKeys, String>, Failure> {
    if executor.index.scope().reserved_secrets.contains(secret) {
        return Ok(Err("is reserved for the controller; put the value in another Secret".into()));
    }
    decode_keys(secret, executor.fetch(secret, priority).await)
}

/// The inner error completes a sentence that begins with the Secret's name.
fn decode_keys(
    secret: &ObjectRef,
    reply: Result<Option<String>, Failure>,
) -> Result<Result<ProfileKeys, String>, Failure> {
    let body = match reply {
        Ok(Some(body)) => body,
        Ok(None) => return Ok(Err(format!("does not exist in namespace {:?}; create it", secret.namespace()))),
        Err(Failure::Unavailable(error)) if error.code() == Some(403) => {
            return Ok(Err("cannot be read; grant the controller `get` on it".into()));
        }
        Err(failure) => return Err(failure),
    };
    // A decoding error would quote the body, so it is dropped.
    let truncated = |_| Failure::Unavailable(ApiError::Unanswered("its reply is not a Secret".into()));
    Ok(Ok(secret_text(serde_json::from_str(&body).map_err(truncated)?)))
}

pub fn secret_text(secret: Secret) -> ProfileKeys {
    secret
        .data
        .into_iter()
        .flatten()
        .map(|(key, value)| (key, String::from_utf8_lossy(&value.0).into_owned()))
        .collect()
}

pub fn unresolved(due: &Due, problem: String) -> Measured {
    Measured { metric: due.metric.clone(), ordinal: due.ordinal, outcome: Outcome::Unresolved(problem) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_missing_or_forbidden_secret_is_an_error_of_the_run() {
        let secret = ObjectRef::new(Kind::Secret, "shop", "token");
        let answer = |code| Err(Failure::Unavailable(ApiError::Answered { code, message: String::new() }));
        let reset = Err(Failure::Unavailable(ApiError::Unanswered("connection reset".into())));
        for transient in [answer(429), answer(500), answer(503), reset, Ok(Some(r#"{"data": {"a": "#.into()))] {
            assert!(matches!(decode_keys(&secret, transient), Err(Failure::Unavailable(_))));
        }
        for permanent in [answer(403), Ok(None)] {
            assert!(matches!(decode_keys(&secret, permanent), Ok(Err(_))));
        }
    }
}
