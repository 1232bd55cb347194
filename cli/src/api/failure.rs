//! Turns a failed request into one sentence that says what to do.

use kube::client::AuthError;
use kube::core::Status;

use super::{Api, Kind};

/// A proxy in front of the API server may answer with a whole web page.
const MAX_QUOTED_CHARS: usize = 1000;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// The HTTP status, if the server answered.
    code: Option<u16>,
    message: String,
}

/// Nothing if the error is not a request's, and 502 if the API server gave no answer.
pub fn status_of(error: &anyhow::Error) -> Option<u16> {
    Some(error.downcast_ref::<Failure>()?.code.unwrap_or(502))
}

pub(super) fn no_credentials(server: &str, error: &AuthError) -> String {
    let cause = match error {
        // kube's own messages quote the command's environment and output, either of which may hold a secret.
        AuthError::AuthExecRun { status, out, .. } => {
            let complaint = String::from_utf8_lossy(&out.stderr);
            format!("the kubeconfig's exec command ended with {status} {}", complaint.trim()).trim_end().to_owned()
        }
        AuthError::AuthExecParse(_) => "the kubeconfig's exec command printed no ExecCredential".to_owned(),
        other => other.to_string(),
    };
    format!("cannot get credentials for {server}: {cause}; log in again")
}

impl Api {
    pub(super) fn timed_out(&self) -> Failure {
        let Self { server, timeout, .. } = self;
        let message = format!(
            "the API server at {server} did not answer within {timeout:?}; check that it is up, or raise --request-timeout"
        );
        Failure { code: None, message }
    }

    pub(super) fn explain(&self, kind: Kind, error: &kube::Error) -> Failure {
        let server = &self.server;
        let message = match error {
            kube::Error::Api(status) => return self.refused(kind, status),
            kube::Error::SerdeError(error) if error.to_string().starts_with("recursion limit") => {
                format!("the {} is nested more than 127 levels deep; flatten it with `kubectl edit`", kind.name())
            }
            kube::Error::SerdeError(error) => {
                format!("cannot read the reply from {server}: {error}; check that it is a Kubernetes API server")
            }
            kube::Error::Auth(error) => no_credentials(server, error),
            error => {
                let cause = anyhow::Chain::new(error).last().unwrap_or(error).to_string();
                let remedy = if cause.contains("certificate") {
                    "check the kubeconfig's certificate authority and server name"
                } else {
                    "check that the cluster is up, and that the kubeconfig context is the right one"
                };
                format!("cannot reach the API server at {server}: {cause}; {remedy}")
            }
        };
        Failure { code: None, message }
    }

    pub(super) fn refused(&self, kind: Kind, status: &Status) -> Failure {
        let Self { server, namespace, .. } = self;
        let said: String = status.message.trim().chars().take(MAX_QUOTED_CHARS).collect();
        let names_an_object = status.details.as_ref().is_some_and(|details| !details.name.is_empty());
        let message = match status.code {
            401 => format!("the API server at {server} rejected your credentials; log in again, or check --context"),
            403 if said.contains(" cannot ") => {
                format!("{said}; ask a cluster administrator for a role that allows it")
            }
            404 if names_an_object && kind == Kind::Rollout => {
                format!("{said} in namespace {namespace}; `serin list rollouts -A` shows those that exist")
            }
            404 if names_an_object => format!("{said} in namespace {namespace}"),
            404 if kind.is_custom() || !kind.crd_flags().is_empty() => format!(
                "the cluster at {server} has no {} CRD; install it with `serin crds{} | kubectl apply --server-side -f -`",
                kind.name(),
                kind.crd_flags()
            ),
            409 => format!("the {} kept changing while it was being written; try again", kind.name()),
            400 | 403 | 422 => said,
            code @ (429 | 500..) => format!("the API server at {server} answered {code}: {said}; try again later"),
            code => format!("the API server at {server} answered {code}: {said}"),
        };
        Failure { code: Some(status.code), message }
    }
}
