//! Which controllers run, and which objects they serve.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use serde_json::Value;
use serin_controller::{JobSetScope, ScalingScope, Scope};
use serin_crds::definitions;

use super::own_namespace;
use crate::flags;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Name {
    /// Rollouts, Experiments and AnalysisRuns
    Rollouts,
    /// AnalysisRuns only
    Analysis,
    /// ScaledObjects, ScaledJobs, and the draining of busy pods
    Scaling,
    /// JobSets, which the serin/jobset analysis provider needs too
    Jobset,
}

#[derive(Args)]
pub struct Controllers {
    /// Which controllers run; repeat it or use commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "rollouts")]
    controllers: Vec<Name>,
}

impl Controllers {
    pub fn has_rollouts(&self) -> bool {
        self.controllers.contains(&Name::Rollouts)
    }

    fn has_scaling(&self) -> bool {
        self.controllers.contains(&Name::Scaling)
    }

    fn need_argos_kinds(&self) -> bool {
        self.controllers.iter().any(|name| matches!(name, Name::Rollouts | Name::Analysis))
    }

    fn job_sets(&self) -> Option<JobSetScope> {
        self.controllers.contains(&Name::Jobset).then(|| JobSetScope { is_alone: !self.need_argos_kinds() })
    }

    pub fn definitions(&self) -> Vec<Value> {
        let needed = [
            self.need_argos_kinds().then(definitions::all),
            self.has_scaling().then(definitions::for_scaling),
            self.job_sets().map(|_| definitions::for_job_sets()),
        ];
        needed.into_iter().flatten().flatten().collect()
    }
}

#[derive(Args)]
struct ScalingArgs {
    /// With scaling: serve the ScaledObjects and ScaledJobs of these namespaces only [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    scaling_namespaces: Vec<String>,
    /// With scaling: replace every HorizontalPodAutoscaler of KEDA's [default: where a ScaledObject asks for it]
    #[arg(long)]
    scaling_take_over: bool,
    /// With scaling: the admission policy that keeps busy pods is installed
    #[arg(long)]
    drain_guarded: bool,
    /// With scaling: where a ClusterTriggerAuthentication's Secrets are [default: the pod's namespace]
    #[arg(long, value_name = "NAME", env = "KEDA_CLUSTER_OBJECT_NAMESPACE")]
    cluster_object_namespace: Option<String>,
}

impl ScalingArgs {
    fn scope(self, controllers: &Controllers) -> Result<Option<ScalingScope>> {
        let is_used = !self.scaling_namespaces.is_empty() || self.scaling_take_over || self.drain_guarded;
        ensure!(
            controllers.has_scaling() || !is_used,
            "--scaling-namespaces, --scaling-take-over and --drain-guarded need scaling; add it to --controllers"
        );
        for namespace in &self.scaling_namespaces {
            crate::api::checked("namespace in --scaling-namespaces", namespace)?;
        }
        Ok(controllers.has_scaling().then(|| ScalingScope {
            namespaces: self.scaling_namespaces,
            cluster_namespace: own_namespace(&self.cluster_object_namespace),
            takes_over: self.scaling_take_over,
            is_guarded: self.drain_guarded,
            is_alone: !controllers.need_argos_kinds(),
        }))
    }
}

/// Which objects a controller serves.
#[derive(Args)]
pub struct ScopeArgs {
    #[command(flatten)]
    pub controllers: Controllers,
    /// Serve only objects whose controller-instance-id label is this [default: only objects without the label]
    #[arg(long, value_name = "ID", value_parser = instance_id)]
    instance_id: Option<String>,
    /// Serve only one namespace: that of --namespace, or else of the context or pod
    #[arg(long)]
    namespaced: bool,
    /// Use ClusterAnalysisTemplates whatever their instance id
    #[arg(long)]
    share_cluster_templates: bool,
    #[command(flatten)]
    scaling: ScalingArgs,
}

impl ScopeArgs {
    pub fn scope(self, config: &kube::Config) -> Result<Scope> {
        Ok(Scope {
            namespace: self.namespaced.then(|| config.default_namespace.clone()),
            instance_id: flags::given(&self.instance_id),
            shares_cluster_templates: self.share_cluster_templates,
            job_namespace: None,
            reserved_secrets: Vec::new(),
            job_sets: self.controllers.job_sets(),
            scaling: self.scaling.scope(&self.controllers)?,
        })
    }
}

/// The id goes into a label selector, where a comma would add a term.
pub fn instance_id(id: &str) -> Result<String, &'static str> {
    let is_label_value = id.len() <= 63 && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    is_label_value.then(|| id.to_owned()).ok_or("must be a label value: up to 63 letters, digits, '-', '_' and '.'")
}
