//! What one session measured, as it is saved.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::controller::Contender;
use crate::figures::Figure;
use crate::meter::{proc_mebibytes, proc_value};
use crate::plan::Plan;
use crate::requests::Requests;

const EXTENSION: &str = "result.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub plan: Plan,
    pub controller: String,
    /// Among the controllers of its command line.
    pub position: usize,
    pub command: String,
    pub version: String,
    pub kubernetes: String,
    pub hardware: String,
    pub began: Timestamp,
    /// In the fleet, of all kinds.
    pub objects: usize,
    pub figures: BTreeMap<Figure, f64>,
    /// By stage, and then by verb and resource.
    pub requests: BTreeMap<String, BTreeMap<String, u64>>,
    /// In MiB.
    pub rss_after_storms: Vec<f64>,
    /// Empty if every check passed.
    pub faults: Vec<String>,
}

impl Outcome {
    pub(crate) fn new(plan: &Plan, contender: &Contender, position: usize) -> Result<Self> {
        let program = Path::new(&contender.program).file_name().unwrap_or_default().to_string_lossy();
        let processor = proc_value("cpuinfo", "model name").unwrap_or_else(|_| std::env::consts::ARCH.into());
        let (cores, memory) = (std::thread::available_parallelism()?, proc_mebibytes("meminfo", "MemTotal")? / 1024.0);
        Ok(Self {
            plan: plan.clone(),
            controller: contender.name.clone(),
            position,
            command: format!("{program} {}", contender.args.join(" ")),
            version: contender.version()?,
            kubernetes: String::new(),
            hardware: format!("{cores} cores of {processor}, {memory:.0} GiB"),
            began: Timestamp::now(),
            objects: 0,
            figures: BTreeMap::new(),
            requests: BTreeMap::new(),
            rss_after_storms: Vec::new(),
            faults: Vec::new(),
        })
    }

    /// A figure with no value, such as the median of nothing, is left out.
    pub(crate) fn set(&mut self, figure: Figure, value: f64) {
        if value.is_finite() {
            self.figures.insert(figure, value);
        }
    }

    pub(crate) fn count_requests(&mut self, stage: &str, requests: &Requests) {
        self.requests.insert(stage.into(), requests.by_verb_and_resource());
    }

    pub(crate) fn path(&self, folder: &Path, extension: &str) -> PathBuf {
        folder.join(format!("{}.{}.{extension}", self.plan.scenario, self.controller))
    }

    pub(crate) fn save(&self, folder: &Path) -> Result<()> {
        let path = self.path(folder, EXTENSION);
        fs::write(&path, serde_json::to_vec_pretty(self)?).with_context(|| format!("cannot write {}", path.display()))
    }

    pub(crate) fn load_all(folder: &Path) -> Result<Vec<Self>> {
        let mut outcomes = Vec::new();
        for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
            let path = entry?.path();
            if path.to_string_lossy().ends_with(EXTENSION) {
                let outcome = serde_json::from_slice(&fs::read(&path)?);
                outcomes.push(outcome.with_context(|| format!("{} is not a result; remove it", path.display()))?);
            }
        }
        Ok(outcomes)
    }
}
