//! `serin dashboard`: a server for the pages in `web/`, which holds no rights beyond its visitor's.

mod actions;
mod assets;
mod autoscalers;
mod deadline;
mod fleet;
mod guard;
mod live;
mod problem;
mod rollout;
mod routes;
mod table;
mod visitors;

use std::net::{IpAddr, Ipv4Addr};

use anyhow::{Result, ensure};
use clap::{Args, value_parser};

use self::visitors::Visitors;
use crate::api::Cluster;
use crate::output::print_line;
use crate::serving;

#[derive(Args)]
#[command(after_help = "Examples:
  serin dashboard
  serin dashboard -n shop --port 8080
  serin dashboard --visitor-tokens --address 0.0.0.0 --allow-host rollouts.example.com")]
pub struct DashboardArgs {
    /// The port to listen on; 0 takes a free one
    #[arg(short, long, default_value_t = 3100)]
    port: u16,
    /// The path under which the pages are served
    #[arg(long, value_name = "PATH", default_value = "rollouts", value_parser = root_path)]
    root_path: String,
    /// The address to listen on; any but a loopback one needs --visitor-tokens
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    address: IpAddr,
    /// Act with each visitor's own bearer token, and never with the kubeconfig's or the pod's credentials
    #[arg(long)]
    visitor_tokens: bool,
    /// A host name that browsers may use besides localhost; may be repeated, and needs --visitor-tokens
    #[arg(long, value_name = "NAME", value_parser = guard::host_name)]
    allow_host: Vec<String>,
    /// How many tokens may be in use at once, with --visitor-tokens
    #[arg(long, value_name = "NUMBER", default_value_t = 50, value_parser = value_parser!(u16).range(1..))]
    max_visitors: u16,
}

impl DashboardArgs {
    pub async fn run(self, cluster: &Cluster) -> Result<()> {
        ensure!(
            self.visitor_tokens || (self.address.is_loopback() && self.allow_host.is_empty()),
            "that --address or --allow-host would let others act with your credentials; add --visitor-tokens"
        );
        let stop = serving::stop_signal()?;
        let listener = serving::listen(self.address, self.port, "--port").await?;
        let serve = async {
            let visitors = match self.visitor_tokens {
                true => Visitors::with_tokens(cluster, self.max_visitors.into())?,
                false => Visitors::the_caller(cluster).await?,
            };
            // A browser sends a fragment in no request and no Referer.
            let fragment = visitors.get_access_token().map(|token| format!("#token={token}")).unwrap_or_default();
            print_line(&format!("The dashboard is at http://{}{}{fragment}", listener.local_addr()?, self.root_path))?;
            Ok(axum::serve(listener, routes::all(visitors, &self.root_path, self.allow_host)).await?)
        };
        // Streams never end, so there is nothing to wait for: pages reconnect by themselves.
        tokio::select! {
            result = serve => result,
            _ = stop => Ok(()),
        }
    }
}

/// Gives it a slash at each end. It goes into routes and into the page as it is.
fn root_path(text: &str) -> Result<String, &'static str> {
    let segments = || text.split('/').filter(|segment| !segment.is_empty());
    let is_plain = |segment: &str| {
        !segment.starts_with('.') && segment.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let path = segments().fold("/".to_owned(), |path, segment| path + segment + "/");
    segments().all(is_plain).then_some(path).ok_or("write letters, digits, '-', '_' and '/', such as team/rollouts")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_root_path_is_plain() {
        for (text, path) in [("rollouts", "/rollouts/"), ("/a//b.c/", "/a/b.c/"), ("", "/"), ("/", "/")] {
            assert_eq!(root_path(text).unwrap(), path);
        }
        for bad in ["a/../b", "{x}", "a\"><b", "a b", "*"] {
            assert!(root_path(bad).is_err(), "{bad}");
        }
    }
}
