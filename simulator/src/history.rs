//! A history: an app, and what happens to it when.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use serin_controller::Kind;

use crate::app::App;
use crate::job_sets::Mishap;
use crate::scaling::Stimulus;
use crate::user::Order;

#[derive(Clone, Debug, PartialEq)]
pub struct History {
    /// Decides each latency.
    pub seed: u64,
    /// It is healthy on `v1` when the actions begin.
    pub app: App,
    pub actions: Vec<Action>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    User(Order),
    Fault(Fault),
    Stimulus(Stimulus),
    Mishap(Mishap),
    /// Of the controller's writes to one kind, or to any, lets this many pass and then fails one.
    FailWrite(Option<Kind>, u32, WriteFault),
    Wait(Duration),
    /// Waits until nothing more happens, and notes the summary.
    Settle,
    /// Notes the summary as it is now.
    Look,
}

#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr, strum::VariantNames)]
pub enum Fault {
    Crash,
    /// The Lease passes to a standby, and the former leader runs on.
    Failover,
    /// From now on, the events of one kind arrive this late.
    DelayWatch(Kind, Duration),
    /// Events under way are lost, and the kind has to be listed again.
    BreakWatch(Kind),
    /// As `BreakWatch`, and for this long each list of the kind fails with 504 after 31 s.
    SlowList(Kind, Duration),
    /// Every request for one kind is answered with 404. Watches that are open stay open.
    NotFound(Kind, Duration),
    BackUpEtcd,
    /// To the last backup, with no bump of the revision.
    RestoreEtcd,
    /// The leader's time of day jumps by these seconds.
    StepClock(i64),
    /// A pod is evicted, preempted or deleted.
    LosePod,
    /// A pod's container is OOM-killed, and restarts.
    CrashPod,
    /// A pod's node stops reporting, so the pod is unready though its container is not.
    LoseNode(Duration),
    /// A dependency is down, and every pod of every version loses readiness.
    SharedOutage(Duration),
    /// The ReplicaSet controller and the garbage collector stand still.
    StallKubernetes(Duration),
    /// Every write to one kind is refused, as by a quota.
    Deny(Kind, Duration),
    Provider(Outage, Duration),
    /// Another namespace gets more Rollouts than there are workers. Some are malformed, and each write there hangs.
    NoisyNeighbour,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumIter, strum::IntoStaticStr, strum::VariantNames)]
pub enum WriteFault {
    CrashBefore,
    CrashAfter,
    /// It is applied, and answered with 500.
    AppliedButFailed,
    /// It is applied, and the connection breaks.
    AppliedUnanswered,
    /// It is neither applied nor answered, and times out.
    Lost,
    Conflict,
    TooManyRequests,
    ServerError,
    /// It is held up while the Lease passes to a standby, and arrives half a minute later.
    Late,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumIter, strum::IntoStaticStr, strum::VariantNames)]
pub enum Outage {
    ProviderHangs,
    ProviderFails,
    ProviderHasNoData,
}

impl History {
    /// The orders one at a time, each once the last has settled.
    pub fn script(app: App, orders: impl IntoIterator<Item = Order>) -> Self {
        Self { seed: 0, app, actions: orders.into_iter().flat_map(|it| [Action::User(it), Action::Settle]).collect() }
    }

    pub(crate) fn needs_standby(&self) -> bool {
        self.actions
            .iter()
            .any(|it| matches!(it, Action::Fault(Fault::Failover) | Action::FailWrite(.., WriteFault::Late)))
    }
}

impl Display for History {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "{:?}", self.app)?;
        self.actions.iter().try_for_each(|action| writeln!(out, "  {action:?}"))
    }
}
