//! Signs the requests of metric providers with the controller's credentials.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_config::sts::AssumeRoleProvider;
use aws_config::{Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use serin_analysis::net::{Aws, AwsIdentity, check_region};
use tokio::sync::{Mutex, OnceCell};

/// Tenants name regions, profiles and roles. At this many all are forgotten.
const MOST_IDENTITIES: usize = 256;
/// Credentials are renewed this long before they expire, or this often if they do not.
const MARGIN: Duration = Duration::from_mins(5);

#[derive(Debug, Default)]
pub struct Signer(Mutex<HashMap<AwsIdentity, Arc<OnceCell<Session>>>>);

#[derive(Debug)]
struct Session {
    region: String,
    provider: SharedCredentialsProvider,
    /// Until when they are used. It is locked while they are fetched, so that many measurements ask once.
    kept: Mutex<Option<(Credentials, SystemTime)>>,
}

impl Signer {
    async fn session(&self, identity: &AwsIdentity) -> Arc<OnceCell<Session>> {
        let mut sessions = self.0.lock().await;
        if sessions.len() >= MOST_IDENTITIES {
            sessions.clear();
        }
        sessions.entry(identity.clone()).or_default().clone()
    }
}

impl Session {
    async fn open(identity: &AwsIdentity) -> Result<Self, String> {
        let AwsIdentity { region, profile, role_arn, .. } = identity;
        // It becomes part of the host name of STS.
        check_region(region)?;
        let loader = crate::loader();
        let loader = if region.is_empty() { loader } else { loader.region(Region::new(region.clone())) };
        let config: SdkConfig = if profile.is_empty() { loader } else { loader.profile_name(profile) }.load().await;
        let region = config.region().ok_or("no AWS region is set: set AWS_REGION on the controller")?.to_string();
        let provider = match role_arn.is_empty() {
            true => config.credentials_provider().ok_or("the controller has no AWS credentials")?,
            false => SharedCredentialsProvider::new(
                AssumeRoleProvider::builder(role_arn).session_name("serin").configure(&config).build().await,
            ),
        };
        Ok(Self { region, provider, kept: Mutex::default() })
    }

    async fn credentials(&self) -> Result<Credentials, String> {
        let (mut kept, now) = (self.kept.lock().await, SystemTime::now());
        if let Some((credentials, _)) = kept.as_ref().filter(|(_, until)| now < *until) {
            return Ok(credentials.clone());
        }
        // Its causes may quote a reply or a file.
        let failed =
            |error| format!("cannot get AWS credentials: {error}; check the controller's IAM role, and roleArn");
        let credentials = self.provider.provide_credentials().await.map_err(failed)?;
        *kept = Some((credentials.clone(), credentials.expiry().map_or(now + MARGIN, |expiry| expiry - MARGIN)));
        Ok(credentials)
    }
}

#[async_trait]
impl Aws for Signer {
    async fn cloud_watch(&self) -> Result<String, String> {
        if let Ok(url) = std::env::var("AWS_ENDPOINT_URL_CLOUDWATCH").or_else(|_| std::env::var("AWS_ENDPOINT_URL")) {
            return Ok(url);
        }
        let identity = AwsIdentity { service: "monitoring", ..AwsIdentity::default() };
        let session = self.session(&identity).await;
        let Session { region, .. } = session.get_or_try_init(|| Session::open(&identity)).await?;
        Ok(format!("https://monitoring.{region}.amazonaws.com{}", if region.starts_with("cn-") { ".cn" } else { "" }))
    }

    async fn sign(
        &self,
        identity: &AwsIdentity,
        url: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Vec<(String, String)>, String> {
        let session = self.session(identity).await;
        let session = session.get_or_try_init(|| Session::open(identity)).await?;
        let credentials = session.credentials().await?.into();
        let parameters = SigningParams::builder().identity(&credentials).region(&session.region).name(identity.service);
        let parameters = parameters.time(SystemTime::now()).settings(SigningSettings::default()).build();
        let failed = |error: &dyn std::fmt::Display| format!("cannot sign the request: {error}");
        let request = SignableRequest::new("POST", url, headers.iter().copied(), SignableBody::Bytes(body))
            .map_err(|error| failed(&error))?;
        let signed =
            sign(request, &parameters.map_err(|error| failed(&error))?.into()).map_err(|error| failed(&error))?;
        Ok(signed.output().headers().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_region_that_could_name_another_host_opens_no_session() {
        let identity = AwsIdentity { region: "eu-a.other.test/1".into(), ..AwsIdentity::default() };
        assert!(Session::open(&identity).await.unwrap_err().contains("sigv4.region must be a region"));
    }
}
