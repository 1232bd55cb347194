//! kubectl's connection flags, and the cluster that they select.

use std::env;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use clap::Args;
use http::header::USER_AGENT;
use http::{HeaderName, HeaderValue, Uri};
use hyper_util::client::proxy::matcher::Matcher;
use kube::Config;
use kube::config::{
    AuthInfo, Cluster as KubeCluster, Context, Kubeconfig, KubeconfigError, NamedAuthInfo, NamedCluster, NamedContext,
};

use super::Api;
use crate::flags::{self, given};

/// Has no `Debug`, because it holds a token.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Cluster")]
pub struct Cluster {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<String>,
    /// The kubeconfig context, in place of the current one
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// The kubeconfig cluster, in place of the context's
    #[arg(long, global = true, value_name = "NAME")]
    pub cluster: Option<String>,
    /// The kubeconfig user, in place of the context's
    #[arg(long, global = true, value_name = "NAME")]
    pub user: Option<String>,
    /// The namespace, in place of the context's
    #[arg(short, long, global = true, value_name = "NAME")]
    pub namespace: Option<String>,
    /// The address of the API server
    #[arg(short, long, global = true, value_name = "URL")]
    pub server: Option<String>,
    /// A bearer token to authenticate with
    #[arg(long, global = true)]
    pub token: Option<String>,
    /// The certificates that the API server's must be signed by
    #[arg(long, global = true, value_name = "FILE")]
    pub certificate_authority: Option<String>,
    /// A client certificate to authenticate with
    #[arg(long, global = true, value_name = "FILE")]
    pub client_certificate: Option<String>,
    /// The key of the client certificate
    #[arg(long, global = true, value_name = "FILE")]
    pub client_key: Option<String>,
    /// Trust any server certificate, which lets others read and alter the connection
    #[arg(long, global = true)]
    pub insecure_skip_tls_verify: bool,
    /// The name to expect in the server's certificate
    #[arg(long, global = true, value_name = "NAME")]
    pub tls_server_name: Option<String>,
    /// Act as this user
    #[arg(long = "as", global = true, value_name = "USER")]
    pub as_user: Option<String>,
    /// Act as a member of this group; may be repeated
    #[arg(long, global = true, value_name = "GROUP")]
    pub as_group: Vec<String>,
    /// Act as the user with this UID
    #[arg(long, global = true, value_name = "UID")]
    pub as_uid: Option<String>,
    /// How long one request may take; 0 sets no limit [default: 30s]
    #[arg(long, global = true, value_name = "DURATION", value_parser = flags::duration_or_seconds)]
    pub request_timeout: Option<Duration>,
    // Accepted for kubectl's sake: Serin keeps no discovery cache and asks for no compression.
    #[arg(long, global = true, hide = true)]
    pub cache_dir: Option<String>,
    #[arg(long, global = true, hide = true)]
    pub disable_compression: bool,
    #[arg(skip)]
    api: OnceLock<Api>,
}

impl Cluster {
    #[cfg(feature = "demo")]
    pub fn of(kubeconfig: &str, namespace: &str) -> Self {
        Self { kubeconfig: Some(kubeconfig.into()), namespace: Some(namespace.into()), ..Self::default() }
    }

    /// Connects on first use, so that a command which only reads files needs no kubeconfig.
    pub fn api(&self) -> Result<&Api> {
        match self.api.get() {
            Some(api) => Ok(api),
            None => Api::connect(self).map(|api| self.api.get_or_init(|| api)),
        }
    }

    /// The configuration that kubectl would use with these flags. The client's own retries are off.
    pub fn config(&self) -> Result<Config> {
        let files = self.kubeconfig_files();
        let mut config = if files.is_empty() && given(&self.server).is_none() && given(&self.context).is_none() {
            self.in_cluster()?
        } else {
            self.select(&read(&files)?)?
        };
        if let Some(namespace) = given(&self.namespace) {
            config.default_namespace = namespace;
        }
        config.default_retry = false;
        // The API server names the field manager after the user agent.
        config.headers.push((USER_AGENT, HeaderValue::from_static(concat!("serin/", env!("CARGO_PKG_VERSION")))));
        // kube sends the other impersonation headers itself.
        if let Some(uid) = &config.auth_info.impersonate_uid {
            let uid = HeaderValue::from_str(uid).context("--as-uid is not a valid UID")?;
            config.headers.push((HeaderName::from_static("impersonate-uid"), uid));
        }
        Ok(config)
    }

    /// The flags that chose the cluster, each after a space.
    pub(super) fn for_a_shell(&self) -> String {
        let Self { kubeconfig, context, cluster, server, .. } = self;
        let flags = [("kubeconfig", kubeconfig), ("context", context), ("cluster", cluster), ("server", server)];
        let spell = |(flag, value)| Some(format!(" --{flag} {}", shlex::try_quote(&given(value)?).ok()?));
        flags.into_iter().filter_map(spell).collect()
    }

    /// How long one request, other than a watch, may take.
    pub(super) fn request_timeout(&self) -> Duration {
        flags::limit(self.request_timeout.unwrap_or(Duration::from_secs(30)))
    }

    /// Only a file named by the flag has to exist.
    fn kubeconfig_files(&self) -> Vec<PathBuf> {
        if let Some(file) = given(&self.kubeconfig) {
            return vec![file.into()];
        }
        let mut files: Vec<PathBuf> = match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
            Some(list) => env::split_paths(&list).collect(),
            None => env::home_dir().map(|home| home.join(".kube").join("config")).into_iter().collect(),
        };
        files.retain(|file| file.exists());
        files
    }

    fn in_cluster(&self) -> Result<Config> {
        if env::var_os("KUBERNETES_SERVICE_HOST").is_none() {
            let place = given(&env::var("KUBECONFIG").ok()).unwrap_or_else(|| "~/.kube/config".into());
            bail!("found no kubeconfig at {place}; name one with --kubeconfig or KUBECONFIG");
        }
        let mut config = Config::incluster().map_err(|error| {
            anyhow!("found no kubeconfig, and cannot use the pod's service account: {error}; mount its token")
        })?;
        self.override_user(&mut config.auth_info);
        config.accept_invalid_certs = self.insecure_skip_tls_verify;
        config.tls_server_name = given(&self.tls_server_name);
        config.root_cert_file = given(&self.certificate_authority).map(PathBuf::from).or(config.root_cert_file);
        Ok(config)
    }

    fn select(&self, file: &Kubeconfig) -> Result<Config> {
        let contexts = file.contexts.iter().map(|entry| (&entry.name, &entry.context));
        let clusters = file.clusters.iter().map(|entry| (&entry.name, &entry.cluster));
        let users = file.auth_infos.iter().map(|entry| (&entry.name, &entry.auth_info));

        let context = find("context", given(&self.context).or(given(&file.current_context)), contexts)?;
        let mut cluster = find("cluster", given(&self.cluster).or(given(&Some(context.cluster))), clusters)?;
        let mut user = match given(&self.user) {
            Some(name) => find("user", Some(name), users)?,
            // kubectl lets a context name a user that has no entry.
            None => find("user", context.user, users).unwrap_or_default(),
        };
        self.override_cluster(&mut cluster)?;
        self.override_user(&mut user);

        let proxy_is_explicit = given(&cluster.proxy_url).is_some();
        let mut config = Config::try_from(sole_context(cluster, user, given(&context.namespace)))
            .map_err(|error| anyhow!("cannot use the kubeconfig: {error}"))?;
        if !proxy_is_explicit && bypasses_proxy(&config.cluster_url) {
            config.proxy_url = None;
        }
        Ok(config)
    }

    fn override_cluster(&self, cluster: &mut KubeCluster) -> Result<()> {
        let Some(server) = given(&self.server).or(given(&cluster.server)) else {
            bail!("the kubeconfig selects no API server; choose a context with --context, or pass --server");
        };
        cluster.server = Some(if server.contains("://") { server } else { format!("https://{server}") });
        if self.insecure_skip_tls_verify || given(&self.certificate_authority).is_some() {
            cluster.insecure_skip_tls_verify = Some(self.insecure_skip_tls_verify);
            cluster.certificate_authority = given(&self.certificate_authority);
            cluster.certificate_authority_data = None;
        }
        cluster.tls_server_name = given(&self.tls_server_name).or(cluster.tls_server_name.take());
        Ok(())
    }

    fn override_user(&self, user: &mut AuthInfo) {
        if let Some(token) = given(&self.token) {
            user.token = Some(token.into());
            // kube would prefer these to the token.
            (user.auth_provider, user.exec, user.username, user.password) = (None, None, None, None);
        }
        if let Some(file) = given(&self.client_certificate) {
            (user.client_certificate, user.client_certificate_data) = (Some(file), None);
        }
        if let Some(file) = given(&self.client_key) {
            (user.client_key, user.client_key_data) = (Some(file), None);
        }
        user.impersonate = given(&self.as_user).or(user.impersonate.take());
        user.impersonate_uid = given(&self.as_uid).or(user.impersonate_uid.take());
        if !self.as_group.is_empty() {
            user.impersonate_groups = Some(self.as_group.clone());
        }
    }
}

fn read(files: &[PathBuf]) -> Result<Kubeconfig> {
    files.iter().try_fold(Kubeconfig::default(), |mut merged, file| {
        merged.current_context = given(&merged.current_context);
        Kubeconfig::read_from(file).and_then(|next| merged.merge(next)).map_err(|error| {
            let cause = match error {
                // The excerpt that comes with a syntax error could hold a credential.
                KubeconfigError::Parse(error) => error.without_snippet().to_string(),
                KubeconfigError::ReadConfig(error, _) => error.to_string(),
                other => other.to_string(),
            };
            anyhow!("cannot read kubeconfig {}: {cause}; mend it, or name another with --kubeconfig", file.display())
        })
    })
}

fn find<'a, T: Clone + Default + 'a>(
    what: &str,
    name: Option<String>,
    entries: impl Iterator<Item = (&'a String, &'a Option<T>)> + Clone,
) -> Result<T> {
    let Some(name) = name else { return Ok(T::default()) };
    if let Some((_, entry)) = entries.clone().find(|(candidate, _)| **candidate == name) {
        return Ok(entry.clone().unwrap_or_default());
    }
    let known: Vec<_> = entries.map(|(name, _)| name).collect();
    bail!("the kubeconfig has no {what} {name:?}; choose one of {known:?} with --{what}")
}

fn sole_context(cluster: KubeCluster, user: AuthInfo, namespace: Option<String>) -> Kubeconfig {
    let name = || "selected".to_owned();
    let context = Context { cluster: name(), user: Some(name()), namespace, ..Default::default() };
    Kubeconfig {
        clusters: vec![NamedCluster { name: name(), cluster: Some(cluster), ..Default::default() }],
        auth_infos: vec![NamedAuthInfo { name: name(), auth_info: Some(user), ..Default::default() }],
        contexts: vec![NamedContext { name: name(), context: Some(context), ..Default::default() }],
        current_context: Some(name()),
        ..Default::default()
    }
}

/// kube applies `HTTPS_PROXY` to every server, where kubectl spares loopback and the hosts in `NO_PROXY`.
fn bypasses_proxy(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
        || Matcher::from_env().intercept(server).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    const KUBECONFIG: &str = "\
current-context: dev
clusters:
- {name: dev, cluster: {server: 'https://dev.example', insecure-skip-tls-verify: true}}
- {name: prod, cluster: {server: 'https://prod.example', certificate-authority: missing.crt}}
users:
- {name: ann, user: {token: hunter2}}
- {name: sso, user: {exec: {command: login}}}
contexts:
- {name: dev, context: {cluster: dev, user: ann, namespace: shop}}
- {name: prod, context: {cluster: prod, user: sso}}
";

    fn config(text: &str, args: Cluster) -> Result<Config> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, text)?;
        Cluster { kubeconfig: Some(file.path().display().to_string()), ..args }.config()
    }

    #[test]
    fn reads_the_current_context_however_the_file_was_saved() {
        let windows = format!("\u{feff}{}", KUBECONFIG.replace('\n', "\r\n"));
        for text in [KUBECONFIG, &windows, &format!("---\n{KUBECONFIG}---\n")] {
            let config = config(text, Cluster { namespace: Some(String::new()), ..Default::default() }).unwrap();
            assert_eq!(config.cluster_url, "https://dev.example/");
            assert_eq!(config.default_namespace, "shop");
            assert!(config.auth_info.token.is_some() && !config.default_retry);
        }
    }

    #[test]
    fn flags_override_the_file() {
        let args = Cluster {
            context: Some("prod".into()),
            server: Some("other.example:6443".into()),
            namespace: Some("web".into()),
            token: Some("t".into()),
            insecure_skip_tls_verify: true,
            as_user: Some("bob".into()),
            as_group: vec!["dev".into()],
            ..Default::default()
        };
        let config = config(KUBECONFIG, args).unwrap();
        assert_eq!(config.cluster_url, "https://other.example:6443/");
        assert_eq!(config.default_namespace, "web");
        assert!(config.accept_invalid_certs && config.auth_info.exec.is_none());
        assert_eq!(config.auth_info.impersonate.as_deref(), Some("bob"));
        assert_eq!(config.auth_info.impersonate_groups, Some(vec!["dev".into()]));
    }

    #[test]
    fn a_server_flag_needs_no_context() {
        let args = Cluster { server: Some("http://127.0.0.1:8001".into()), ..Default::default() };
        assert_eq!(config("", args).unwrap().default_namespace, "default");
        assert!(config("", Cluster::default()).unwrap_err().to_string().contains("--context"));
    }

    #[test]
    fn an_unknown_name_lists_the_known_ones() {
        let error = config(KUBECONFIG, Cluster { user: Some("eve".into()), ..Default::default() }).unwrap_err();
        assert_eq!(error.to_string(), r#"the kubeconfig has no user "eve"; choose one of ["ann", "sso"] with --user"#);
    }

    #[test]
    fn a_syntax_error_gives_the_line_but_no_credential() {
        let error = config(&KUBECONFIG.replace("hunter2}}", "hunter2}]"), Cluster::default()).unwrap_err();
        let message = format!("{error:#}");
        assert!(message.contains("line 6") && !message.contains("hunter2"), "{message}");
    }
}
