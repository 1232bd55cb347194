//! Restarts a process that has crashed, and passes the Lease on.

use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::sleep;

use super::Process;
use crate::history::Fault;
use crate::world::Shared;

pub const RESTART: Duration = Duration::from_secs(1);

/// Keeps a leader running, and a standby if one is needed.
pub async fn supervise(
    world: Shared,
    has_standby: bool,
    sender: mpsc::UnboundedSender<Fault>,
    mut faults: mpsc::UnboundedReceiver<Fault>,
) {
    let (mut numbers, mut terms) = (1.., 1..);
    let mut start = || Process::start(numbers.next().unwrap_or_default(), &world, sender.clone());
    let mut leader = start();
    let mut standby = has_standby.then(&mut start);
    loop {
        leader.lead(terms.next().unwrap_or_default());
        loop {
            match (faults.recv().await, &mut standby) {
                (Some(Fault::StepClock(seconds)), _) => leader.step_clock(seconds),
                (Some(Fault::Failover), Some(standby)) if !leader.is_killed() => {
                    leader.lose_lease();
                    std::mem::swap(&mut leader, standby);
                    break sleep(RESTART).await;
                }
                (Some(Fault::Failover), _) => {}
                _ => {
                    leader.kill();
                    sleep(RESTART).await;
                    break leader = start();
                }
            }
        }
    }
}
