//! The chart's roles, which are all the rights that a controller under test has.

use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;

use super::*;

pub const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../charts/serin");

/// Those of the chart's default values.
pub static DEFAULT_RIGHTS: LazyLock<Rights> = LazyLock::new(|| Rights::of_chart("serin", ""));

/// The roles of one release of the chart.
pub struct Rights {
    /// The release's, where its Leases are.
    pub namespace: Namespace,
    role_kind: &'static str,
}

impl Rights {
    /// `flags` are Helm's, split at spaces.
    pub fn of_chart(prefix: &str, flags: &str) -> Self {
        let namespace = Namespace::new(prefix);
        let names = format!("--namespace {0} --set=crds.install=false,fullnameOverride={0}", namespace.name);
        let manifests = render_chart(&format!("--show-only=templates/rbac.yaml {names} {flags}")).run().succeeds();
        LAB.apply(&manifests).unwrap();
        Self { namespace, role_kind: if manifests.contains("ClusterRole") { "ClusterRole" } else { "Role" } }
    }

    /// Binds `user` as the chart binds its service account, and waits until the API server honours that.
    pub fn grant(&self, user: &str) {
        let release = &self.namespace.name;
        let role = if self.role_kind == "Role" { release.clone() } else { format!("{release}-{release}") };
        // Whichever release it is of, a controller under test has the default one's namespace for its own.
        let home = &DEFAULT_RIGHTS.namespace.name;
        let bindings = [
            ("Role", release, format!("{release}-notifications"), "-notifications"),
            ("Role", home, format!("{home}-notifications"), "-home"),
            ("Role", release, format!("{release}-leases"), "-leases"),
            (self.role_kind, release, role, ""),
        ];
        let bindings = bindings.map(|(kind, namespace, role, suffix)| {
            let binding = json!({
                "apiVersion": "rbac.authorization.k8s.io/v1",
                "kind": format!("{kind}Binding"),
                "metadata": {"name": format!("user-{user}{suffix}"), "namespace": namespace},
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
                "subjects": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": user}],
            });
            binding.to_string()
        });
        LAB.apply(&bindings.map(|binding| format!("---\n{binding}\n")).concat()).unwrap();
        for right in ["create leases", "list rollouts"] {
            wait_for_right(user, &format!("{right} --namespace {release}"));
        }
    }

    /// A controller that has `id` as both its instance id and its user name. `flags` is split at spaces.
    pub fn start(&self, id: &str, flags: &str) -> Controller {
        self.start_as(id, id, flags)
    }

    pub fn start_as(&self, user: &str, id: &str, flags: &str) -> Controller {
        self.grant(user);
        Controller::start(user, Some(id), controller_command(user, &format!("--instance-id {id} {flags}")))
    }

    pub fn revoke_leases(&self, user: &str) {
        self.namespace.delete("RoleBinding", &format!("user-{user}-leases"));
    }
}

/// `helm template`, with `flags` split at spaces.
pub fn render_chart(flags: &str) -> Command {
    let mut helm = LAB.helm().unwrap();
    helm.args(["template", "serin", CHART]).args(flags.split_whitespace());
    helm
}

/// The API server honours a binding only a moment after it has stored it. `right` is as `kubectl auth can-i` takes it.
#[track_caller]
pub fn wait_for_right(user: &str, right: &str) {
    eventually(&format!("{user} may {right}"), || kubectl(&format!("auth can-i --as {user} {right}")).ok());
}
