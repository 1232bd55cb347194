//! Asks AWS whether a load balancer has taken the weights and targets of an Ingress. That happens off the pass, so a
//! slow answer holds up no abort.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use futures::TryStreamExt;
use parking_lot::Mutex;
use serde_json::Value;
use serin_crds::{ALBStatus, AwsResourceRef};
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::{Sides, items};
use crate::runtime::api::WatchFilter;
use crate::runtime::budget::Priority;
use crate::runtime::executor::Executor;
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::panics::catch_panic;

const RETRY: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(60);
/// AWS throttles by account.
const MOST_AT_ONCE: usize = 4;

#[async_trait]
pub trait LoadBalancers: Send + Sync {
    async fn find(&self, hostname: &str) -> Result<Option<LoadBalancer>, String>;

    /// The addresses that are registered in the target group of this ARN.
    async fn targets(&self, group: &str) -> Result<Vec<String>, String>;
}

pub struct LoadBalancer {
    pub id: AwsResourceRef,
    /// Those that forward.
    pub rules: Vec<Vec<TargetGroup>>,
}

pub struct TargetGroup {
    pub id: AwsResourceRef,
    /// `NAMESPACE/INGRESS-SERVICE:PORT`, from its tag.
    pub resource: String,
    pub weight: i32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    /// Each Ingress's name, and its load balancer's hostname if it has one yet.
    pub(crate) ingresses: Vec<(String, Option<Box<str>>)>,
    pub(crate) port: i32,
    /// Each side's Service and weight.
    pub(crate) weights: Sides<(String, i32)>,
    /// Every ready pod of the stable Service, which selects this hash, has to be a target too.
    pub(crate) targets_of: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub(crate) question: Question,
    pub(crate) albs: Vec<ALBStatus>,
    /// Why it is not yes.
    pub(crate) doubt: Option<String>,
}

pub struct Verifier {
    service: OnceLock<Arc<dyn LoadBalancers>>,
    slots: Semaphore,
    questions: Mutex<HashMap<ObjectRef, OpenQuestion>>,
}

struct OpenQuestion {
    question: Question,
    answer: Option<Arc<Answer>>,
    _task: AbortOnDropHandle<()>,
}

impl Default for Verifier {
    fn default() -> Self {
        Self { service: OnceLock::new(), slots: Semaphore::new(MOST_AT_ONCE), questions: Mutex::default() }
    }
}

impl Verifier {
    pub fn enable(&self, service: Arc<dyn LoadBalancers>) {
        self.service.get_or_init(|| service);
    }

    pub fn is_enabled(&self) -> bool {
        self.service.get().is_some()
    }

    pub fn answer(&self, rollout: &ObjectRef) -> Option<Arc<Answer>> {
        self.questions.lock().get(rollout)?.answer.clone()
    }

    pub fn forget(&self, rollout: &ObjectRef) {
        self.questions.lock().remove(rollout);
    }

    /// Keeps asking until the answer is yes, or this is called with another question or none.
    pub fn ask(executor: &Arc<Executor>, rollout: &ObjectRef, question: Option<Question>) {
        let Some(question) = question else { return executor.verifier.forget(rollout) };
        let mut questions = executor.verifier.questions.lock();
        if questions.get(rollout).is_none_or(|open| open.question != question) {
            let task =
                AbortOnDropHandle::new(tokio::spawn(inquire(executor.clone(), rollout.clone(), question.clone())));
            questions.insert(rollout.clone(), OpenQuestion { question, answer: None, _task: task });
        }
    }
}

async fn inquire(executor: Arc<Executor>, rollout: ObjectRef, question: Question) {
    let Executor { verifier, clock, dispatcher, .. } = &*executor;
    let Some(service) = verifier.service.get() else { return };
    loop {
        let mut albs = Vec::new();
        let slot = verifier.slots.acquire().await;
        let doubt = tokio::select! {
            biased;
            checked = catch_panic(check(&executor, &**service, &rollout, &question, &mut albs)) => checked.flatten().err(),
            () = clock.sleep(PATIENCE) => Some("AWS does not answer".into()),
        };
        drop(slot);
        let is_confirmed = doubt.is_none();
        if let Some(open) = verifier.questions.lock().get_mut(&rollout) {
            open.answer = Some(Arc::new(Answer { question: question.clone(), albs, doubt }));
        }
        dispatcher.wake(rollout.clone(), Priority::Normal);
        if is_confirmed {
            return;
        }
        clock.sleep(RETRY).await;
    }
}

async fn check(
    executor: &Executor,
    service: &dyn LoadBalancers,
    rollout: &ObjectRef,
    question: &Question,
    albs: &mut Vec<ALBStatus>,
) -> Result<(), String> {
    let Sides { canary, stable } = &question.weights;
    for (ingress, hostname) in &question.ingresses {
        let hostname = hostname.as_ref().ok_or_else(|| format!("Ingress {ingress} has no load balancer yet"))?;
        let balancer =
            service.find(hostname).await?.ok_or_else(|| format!("AWS has no load balancer at {hostname}"))?;
        let resources =
            [canary, stable].map(|(name, _)| format!("{}/{ingress}-{name}:{}", rollout.namespace(), question.port));
        let pair = |rule: &'_ Vec<TargetGroup>| {
            let [canary, stable] = resources.each_ref().map(|it| rule.iter().find(|group| group.resource == *it));
            canary
                .zip(stable)
                .map(|(canary, stable)| ([canary.weight, stable.weight], canary.id.clone(), stable.id.clone()))
        };
        let pairs: Vec<_> = balancer.rules.iter().filter_map(pair).collect();
        let (_, canary_target_group, stable_target_group) =
            pairs.first().cloned().ok_or("no rule has both target groups yet")?;
        albs.push(ALBStatus {
            load_balancer: balancer.id,
            canary_target_group,
            stable_target_group,
            ingress: ingress.clone(),
        });
        if let Some(([weight, _], ..)) = pairs.iter().find(|(weights, ..)| *weights != [canary.1, stable.1]) {
            return Err(format!("the load balancer still has weight {weight}"));
        }
    }
    match question.targets_of {
        Some(_) => check_targets(executor, service, &rollout.neighbour(Kind::Endpoints, &stable.0)).await,
        None => Ok(()),
    }
}

async fn check_targets(executor: &Executor, service: &dyn LoadBalancers, key: &ObjectRef) -> Result<(), String> {
    let endpoints = executor
        .fetch(key, Priority::Normal)
        .await
        .map_err(|_| format!("{key} cannot be read; check the controller's rights"))?;
    let endpoints: Value = endpoints.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let ready = items(&endpoints["subsets"]).flat_map(|subset| items(&subset["addresses"]));
    let ready: Vec<_> = ready.filter_map(|address| address["ip"].as_str()).collect();

    executor.budget.acquire(key.namespace(), Priority::Normal).await;
    let filter = WatchFilter { namespace: Some(key.namespace().into()), ..WatchFilter::default() };
    let bindings: Result<Vec<_>, _> = executor.api.list(Kind::TargetGroupBinding, filter, None).try_collect().await;
    for binding in bindings.map_err(|error| format!("TargetGroupBindings cannot be listed: {error}"))? {
        let spec: Value = binding.spec().unwrap_or_default();
        if spec["serviceRef"]["name"] == key.name() && spec["targetType"] == "ip" {
            let registered = service.targets(spec["targetGroupARN"].as_str().unwrap_or_default()).await?;
            if !ready.iter().all(|address| registered.iter().any(|target| target == address)) {
                return Err(format!("not every pod of Service {} is a target yet", key.name()));
            }
        }
    }
    Ok(())
}
