//! Signing with the controller's AWS credentials, and the hosts that a tenant may have it done for.

use std::sync::Arc;

use serin_crds::Sigv4Config;
use url::Url;

use crate::guard::matches_pattern;

/// Whom a request is signed as, and for what. What is empty is found as AWS's own tools find it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AwsIdentity {
    pub service: &'static str,
    pub region: String,
    pub profile: String,
    pub role_arn: String,
    /// A metric chose `profile` and `role_arn`, and not the operator's credentials file.
    pub is_from_tenant: bool,
}

/// The controller's own AWS credentials.
#[async_trait::async_trait]
pub trait Aws: Send + Sync + std::fmt::Debug {
    /// The URL of CloudWatch.
    async fn cloud_watch(&self) -> Result<String, String>;

    /// The headers that sign a POST with Signature Version 4.
    async fn sign(
        &self,
        identity: &AwsIdentity,
        url: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Vec<(String, String)>, String>;
}

/// Lets a metric use only the profiles and roles that the operator has listed.
#[derive(Debug)]
pub struct RestrictedAws {
    pub inner: Arc<dyn Aws>,
    /// Profile names and role ARNs. A final `*` matches any suffix.
    pub allowed: Vec<String>,
}

#[async_trait::async_trait]
impl Aws for RestrictedAws {
    async fn cloud_watch(&self) -> Result<String, String> {
        self.inner.cloud_watch().await
    }

    async fn sign(
        &self,
        identity: &AwsIdentity,
        url: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Vec<(String, String)>, String> {
        check_identity(identity, &self.allowed)?;
        self.inner.sign(identity, url, headers, body).await
    }
}

fn check_identity(identity: &AwsIdentity, allowed: &[String]) -> Result<(), String> {
    for (field, name) in [("profile", &identity.profile), ("roleArn", &identity.role_arn)] {
        if identity.is_from_tenant && !name.is_empty() && !allowed.iter().any(|pattern| matches_pattern(pattern, name))
        {
            return Err(format!(
                "authentication.sigv4.{field} is not allowed: the controller's operator can add it to --allow-aws-identity"
            ));
        }
    }
    Ok(())
}

/// Any host but Amazon's would be handed the controller's key id, its session token and a signed request.
pub(crate) fn check_sigv4(sigv4: &Sigv4Config, url: &Url, insecure: bool) -> Result<(), String> {
    if *sigv4 != Sigv4Config::default() && (!is_managed_prometheus(url) || insecure) {
        return Err("authentication.sigv4 signs only for https://aps-workspaces.REGION.amazonaws.com and its VPC \
                    endpoints, and not with insecure: for another address, the operator can bind credentials to it"
            .into());
    }
    if sigv4.region.contains("{{") { Ok(()) } else { check_region(&sigv4.region) }
}

/// An empty one stands for the controller's own.
pub fn check_region(region: &str) -> Result<(), String> {
    match region.is_empty() || is_region(region) {
        true => Ok(()),
        false => Err("authentication.sigv4.region must be a region, such as eu-west-1".into()),
    }
}

/// In a host name under amazonaws.com, anything else might make it that of somebody's S3 bucket.
fn is_region(label: &str) -> bool {
    label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        && label.ends_with(|c: char| c.is_ascii_digit())
        && label.find('-') == Some(2)
        && !label.to_ascii_lowercase().starts_with("s3")
}

fn is_managed_prometheus(url: &Url) -> bool {
    let host = url.domain().unwrap_or_default();
    let labels: Vec<_> = host.strip_suffix(".cn").unwrap_or(host).split('.').collect();
    url.scheme() == "https"
        && match labels[..] {
            ["aps-workspaces" | "aps-workspaces-fips", region, "amazonaws", "com"]
            | ["aps-workspaces" | "aps-workspaces-fips", region, "api", "aws"]
            | [_, "aps-workspaces", region, "vpce", "amazonaws", "com"] => is_region(region),
            _ => false,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_metric_uses_only_listed_profiles_and_roles() {
        let allowed = ["arn:aws:iam::1:role/metrics-*".to_owned(), "reader".to_owned()];
        for (profile, role_arn, is_from_tenant, expected) in [
            ("", "", true, true),
            ("reader", "arn:aws:iam::1:role/metrics-shop", true, true),
            ("readers", "", true, false),
            ("reader", "arn:aws:iam::1:role/admin", true, false),
            ("admin", "arn:aws:iam::1:role/admin", false, true),
        ] {
            let identity = AwsIdentity {
                profile: profile.into(),
                role_arn: role_arn.into(),
                is_from_tenant,
                ..Default::default()
            };
            assert_eq!(check_identity(&identity, &allowed).is_ok(), expected, "{identity:?}");
        }
    }

    #[test]
    fn a_region_can_name_no_other_host() {
        assert!(["eu-west-1", "us-gov-east-1"].into_iter().all(is_region));
        assert!(!["s3", "s3-us-west-2", "S3-us-west-2", "eu-a.other.test/1"].into_iter().any(is_region));
    }

    #[test]
    fn a_metrics_region_is_checked_once_it_is_known() {
        let url = "https://aps-workspaces.eu-west-1.amazonaws.com".parse().unwrap();
        let check =
            |region: &str| check_sigv4(&Sigv4Config { region: region.into(), ..Default::default() }, &url, false);
        assert_eq!(["", "eu-west-1", "{{args.region}}"].map(check), [Ok(()), Ok(()), Ok(())]);
        assert!(check("eu-a.other.test/1").unwrap_err().contains("sigv4.region must be a region"));
    }

    #[test]
    fn only_amazons_own_hosts_get_a_signature() {
        for (url, expected) in [
            ("https://aps-workspaces.us-west-2.amazonaws.com/workspaces/ws-1", true),
            ("https://aps-workspaces.cn-north-1.amazonaws.com.cn", true),
            ("https://vpce-0a1-b2.aps-workspaces.eu-west-1.vpce.amazonaws.com", true),
            ("http://aps-workspaces.us-west-2.amazonaws.com", false),
            ("https://aps-workspaces.s3.amazonaws.com", false),
            ("https://aps-workspaces.s3-us-west-2.amazonaws.com", false),
            ("https://aps-workspaces.us-west-2.amazonaws.com.evil.test", false),
            ("https://evil.test/aps-workspaces", false),
        ] {
            assert_eq!(is_managed_prometheus(&url.parse().unwrap()), expected, "{url}");
        }
    }
}
