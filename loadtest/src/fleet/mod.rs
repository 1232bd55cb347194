//! A lab full of Rollouts, and updates of them.

mod manifests;
mod prototypes;
mod stamp;
pub mod storm;
mod tracker;

use std::time::Duration;

use anyhow::Result;
use serin_crds::definitions;
use serin_lab::{Lab, LabOptions};

use self::manifests::WATCHED_LABEL;
pub use self::manifests::{Member, Strategy};
use self::tracker::Tracker;
use crate::cluster::Cluster;
use crate::controller::Controller;
use crate::meter::{QUIET, TAIL_PATIENCE, wait_for_quiet};
use crate::plan::Scenario;
use crate::session::{ALONE, Session};

pub struct Fleet {
    pub tracker: Tracker,
    pub cluster: Cluster,
    pub http: reqwest::Client,
    pub lab: Lab,
}

impl Fleet {
    /// Returns once the control plane is quiet, with no controller running.
    pub async fn build(session: &mut Session<'_>) -> Result<Self> {
        let Session { setup, plan, contender, .. } = *session;
        // The garbage collector starts by fetching most owners one by one, so it runs only where Rollouts are deleted.
        let collector = (plan.scenario == Scenario::Soak).then_some("garbagecollector");
        let controllers = ["replicaset"].into_iter().chain(collector).map(String::from).collect();
        let options = LabOptions { controllers, scrape_interval: Duration::from_secs(1), ..LabOptions::default() };
        let (mut lab, _) = session.start_lab(&definitions::all(), options).await?;

        setup.announce("making prototypes");
        let builder = Controller::start(&lab, contender, "builder", Some(1000), &[ALONE], &session.file("log"))?;
        prototypes::make(plan, &lab, &builder).await?;
        wait_for_quiet(&lab, Some(&builder), QUIET / 2, TAIL_PATIENCE).await?;
        drop(builder);

        setup.announce("copying them");
        session.outcome.objects = prototypes::multiply(plan, &mut lab, &setup.bar)?;
        setup.announce(&format!("the control plane is taking in {} objects", session.outcome.objects));
        let cluster = Cluster(lab.client().await?);
        let tracker = Tracker::start(&cluster, &format!("{WATCHED_LABEL}=true"));
        wait_for_quiet(&lab, None, QUIET / 2, TAIL_PATIENCE + Duration::from_millis(plan.rollouts as u64 * 5)).await?;
        Ok(Self { tracker, cluster, http: setup.http()?, lab })
    }
}
