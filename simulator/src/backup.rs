//! Backup and restore of etcd. Pods are objects too, so they and the checks' records go back with the rest.

use std::time::Duration;

use crate::checks::Checks;
use crate::model::{Server, Workloads};
use crate::world::World;

/// For how long the API server refuses connections after a restore.
const OUTAGE: Duration = Duration::from_secs(3);

pub struct Backup {
    server: Server,
    workloads: Workloads,
    checks: Checks,
}

impl World {
    pub fn save_backup(&mut self) {
        let (server, workloads, checks) = (self.server.clone(), self.workloads.clone(), self.checks.clone());
        self.backup = Some(Backup { server, workloads, checks });
    }

    /// The revision is not bumped. Returns false if there is no backup.
    pub fn restore_backup(&mut self) -> bool {
        let Some(Backup { server, workloads, checks }) = self.backup.take() else { return false };
        (self.server, self.workloads, self.checks) = (server, workloads, checks);
        self.restore_count += 1;
        self.server.start_timeline(self.restore_count);
        self.faults.unreachable_until = self.uptime() + OUTAGE;
        self.watches.clear();
        self.changed.notify_one();
        true
    }
}
