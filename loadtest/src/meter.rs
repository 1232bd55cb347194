//! Measures processes from outside.

use std::collections::VecDeque;
use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use serin_lab::Lab;

use crate::controller::Controller;
use crate::requests::Requests;

pub const QUIET: Duration = Duration::from_secs(2);
/// For work that is left over, such as Events, and for a control plane that never quite rests.
pub const TAIL_PATIENCE: Duration = Duration::from_secs(30);
const QUIET_STEP: Duration = Duration::from_millis(250);
/// In cores. An idle API server and etcd use about a third of their allowance.
const QUIET_CONTROLLER: f64 = 0.02;
const QUIET_CONTROL_PLANE: f64 = 0.2;

/// From the process's CPU clock, which counts nanoseconds where `/proc` counts hundredths of a second.
pub fn cpu_seconds(process: u32) -> Result<f64> {
    Ok(Duration::from(clock_getcpuclockid(Pid::from_raw(process.try_into()?))?.now()?).as_secs_f64())
}

fn cpu_of(lab: &Lab, programs: &[&str]) -> Result<f64> {
    programs.iter().filter_map(|program| lab.process_id(program)).map(cpu_seconds).sum()
}

/// The value of `key` in a file of `/proc`.
pub fn proc_value(file: &str, key: &str) -> Result<String> {
    let text = fs::read_to_string(format!("/proc/{file}"))?;
    let value = text.lines().filter_map(|line| line.split_once(':')).find(|(name, _)| name.trim() == key);
    Ok(value.with_context(|| format!("/proc/{file} has no {key}"))?.1.trim().to_owned())
}

pub fn proc_mebibytes(file: &str, key: &str) -> Result<f64> {
    Ok(proc_value(file, key)?.trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}

pub fn rss(process: u32) -> Result<f64> {
    proc_mebibytes(&format!("{process}/status"), "VmRSS")
}

pub fn peak_rss(process: u32) -> Result<f64> {
    proc_mebibytes(&format!("{process}/status"), "VmHWM")
}

/// Running totals at one moment.
#[derive(Clone, Copy)]
pub struct Reading {
    pub time: Timestamp,
    pub controller_cpu: f64,
    /// The API server and etcd.
    pub api_cpu: f64,
    manager_cpu: f64,
    audit_bytes: u64,
}

impl Reading {
    pub fn take(lab: &Lab, controller: Option<&Controller>) -> Result<Self> {
        controller.map(Controller::check_alive).transpose()?;
        Ok(Self {
            time: Timestamp::now(),
            controller_cpu: controller.map_or(Ok(0.0), |controller| cpu_seconds(controller.id))?,
            api_cpu: cpu_of(lab, &["kube-apiserver", "etcd"])?,
            manager_cpu: cpu_of(lab, &["kube-controller-manager"])?,
            // Only the controller is audited.
            audit_bytes: fs::metadata(lab.dir().join("audit.log")).map_or(0, |log| log.len()),
        })
    }

    /// The control plane counts too, since a controller that waits for a long list looks idle.
    fn is_quiet_since(&self, then: &Self) -> bool {
        let seconds = seconds_between(then.time, self.time);
        self.audit_bytes == then.audit_bytes
            && self.controller_cpu - then.controller_cpu < QUIET_CONTROLLER * seconds
            && self.api_cpu + self.manager_cpu - then.api_cpu - then.manager_cpu < QUIET_CONTROL_PLANE * seconds
    }
}

/// A [`Reading`], and how many queries there had been.
#[derive(Clone, Copy)]
pub struct Mark {
    pub reading: Reading,
    queries: f64,
}

/// What was used since a [`Mark`].
pub struct Usage {
    pub seconds: f64,
    pub controller_cpu: f64,
    pub api_cpu: f64,
    pub queries: f64,
    pub requests: Requests,
}

impl Mark {
    pub async fn take(http: &reqwest::Client, lab: &Lab, controller: Option<&Controller>) -> Result<Self> {
        Ok(Self { reading: Reading::take(lab, controller)?, queries: prometheus_queries(http, lab).await? })
    }

    pub async fn usage_since(self, http: &reqwest::Client, lab: &Lab, controller: &Controller) -> Result<Usage> {
        let (then, Self { reading: now, queries }) = (self.reading, Self::take(http, lab, Some(controller)).await?);
        Ok(Usage {
            seconds: seconds_between(then.time, now.time),
            controller_cpu: now.controller_cpu - then.controller_cpu,
            api_cpu: now.api_cpu - then.api_cpu,
            queries: queries - self.queries,
            requests: Requests::since(then.time, lab, &controller.user)?,
        })
    }
}

pub fn seconds_between(start: Timestamp, end: Timestamp) -> f64 {
    end.duration_since(start).as_secs_f64()
}

/// Waits for `window` with no request and next to no CPU, and returns when that began. `None` if none came.
pub async fn wait_for_quiet(
    lab: &Lab,
    controller: Option<&Controller>,
    window: Duration,
    patience: Duration,
) -> Result<Option<Timestamp>> {
    let (start, mut readings) = (Instant::now(), VecDeque::new());
    while start.elapsed() < patience {
        let now = Reading::take(lab, controller)?;
        readings.push_back(now);
        if readings.len() as f64 > window.div_duration_f64(QUIET_STEP)
            && let Some(then) = readings.pop_front()
            && now.is_quiet_since(&then)
        {
            return Ok(Some(then.time));
        }
        tokio::time::sleep(QUIET_STEP).await;
    }
    Ok(None)
}

/// How many queries Prometheus has answered, by its own count.
async fn prometheus_queries(http: &reqwest::Client, lab: &Lab) -> Result<f64> {
    let text = http.get(format!("{}/metrics", lab.prometheus_url())).send().await?.text().await?;
    let counts = (text.lines())
        .filter(|line| line.starts_with("prometheus_http_requests_total{") && line.contains("\"/api/v1/query"))
        .filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok());
    Ok(counts.sum())
}
