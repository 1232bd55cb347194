//! Which revision a wait is for. A Rollout that becomes `Healthy` with another revision is not a success.

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::Value;

use super::set_image::{format_images, list_images};
use super::workload::{get_pod_template, is_same_template};
use crate::api::Api;
use crate::fleet::CHOICE;
use crate::view::rollout::{Health, RolloutView};

/// With neither flag, the expected revision is the pod template at the start of the wait.
#[derive(Args, Clone, Default)]
pub struct Expectation {
    /// Exit 1 unless the pod template has this image. May be repeated
    #[arg(long = "image", value_name = "[CONTAINER=]IMAGE")]
    images: Vec<String>,
    /// Exit 1 unless the Rollout is at this revision
    #[arg(long, value_name = "NUMBER", conflicts_with = CHOICE)]
    revision: Option<u64>,
}

/// Compares successive versions of one Rollout with an [`Expectation`].
pub struct RevisionTracker<'a> {
    api: &'a Api,
    expectation: Expectation,
    /// The generations of the Rollout and its workload when the pod template was last read.
    verified_generations: Option<(Option<i64>, String)>,
    initial_template: Option<Value>,
    /// Identifies the revision where RBAC forbids reading the referenced workload.
    initial_hash: Option<String>,
}

impl<'a> RevisionTracker<'a> {
    pub fn new(api: &'a Api, expectation: &Expectation) -> Self {
        let expectation = expectation.clone();
        Self { api, expectation, verified_generations: None, initial_template: None, initial_hash: None }
    }

    /// Fails if `rollout` is not at the expected revision.
    pub async fn verify(&mut self, rollout: &RolloutView, health: &Health) -> Result<()> {
        let is_observed = !health.awaits_the_spec() && !rollout.status.current_pod_hash.is_empty();
        if let Some(expected) = self.expectation.revision.filter(|_| is_observed) {
            let actual = rollout.object.revision().unwrap_or(0);
            ensure!(actual <= expected, "revision {expected} was replaced by revision {actual}");
            ensure!(actual == expected, "revision {expected} does not exist; the latest is revision {actual}");
        }
        if !self.expectation.images.is_empty() {
            return self.verify_images(rollout).await;
        }
        if self.expectation.revision.is_some() {
            return Ok(());
        }
        self.verify_unchanged(rollout, is_observed).await
    }

    /// `None` if the template cannot have changed since the last successful read.
    async fn read_changed_template(&mut self, rollout: &RolloutView) -> Result<Option<Value>> {
        let RolloutView { object, status, .. } = rollout;
        let generations = Some((object.metadata.generation, status.workload_observed_generation.clone()));
        if self.verified_generations == generations {
            return Ok(None);
        }
        let template = get_pod_template(&self.api.in_namespace(object.namespace())?, object).await?;
        self.verified_generations = generations;
        Ok(Some(template))
    }

    async fn verify_images(&mut self, rollout: &RolloutView) -> Result<()> {
        let template = self.read_changed_template(rollout).await.context("--image needs to read the pod template")?;
        let Some(template) = template else { return Ok(()) };
        let actual = list_images(template.clone());
        for expected in &self.expectation.images {
            ensure!(
                actual.iter().any(|[name, image]| expected == image || *expected == format!("{name}={image}")),
                "the revision with image {expected} was replaced, or never applied: the pod template has {}",
                format_images(&template)
            );
        }
        Ok(())
    }

    async fn verify_unchanged(&mut self, rollout: &RolloutView, is_observed: bool) -> Result<()> {
        let hash = &rollout.status.current_pod_hash;
        let has_initial_hash = !is_observed || self.initial_hash.get_or_insert_with(|| hash.clone()) == hash;
        match self.read_changed_template(rollout).await {
            Ok(Some(template)) => {
                let initial = self.initial_template.get_or_insert_with(|| template.clone());
                if !is_same_template(initial, &template) {
                    let (before, after) = (format_images(initial), format_images(&template));
                    bail!("the revision was replaced: the pod template changed (images: {before}; now: {after})");
                }
            }
            Ok(None) => {}
            Err(_) => ensure!(has_initial_hash, "the revision was replaced: the pod template hash is now {hash}"),
        }
        Ok(())
    }
}
