//! What is measured, and the targets.

use serde::{Deserialize, Serialize};

use crate::plan::Scenario;

/// In the order of the report's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Figure {
    StormCpu,
    PeakRss,
    StartCpu,
    IdleCpu,
    Writes,
    StormSeconds,
    AbortSeconds,
    ReplicaSetSeconds,
    StormApiCpu,
    Lists,
    Gets,
    Conflicts,
    Events,
    Queries,
    StartSeconds,
    StartWrites,
    StartRss,
    IdleWrites,
    PauseQueries,
    AnalysisCpu,
    AnalysisApiCpu,
    QueryRate,
    QueryCpu,
    QueryWrites,
    SoakGrowth,
    AloneSeconds,
    BesideSeconds,
    FloodSlowdown,
    EmptyRss,
    RssOfOne,
    RssOfTwo,
    RssOfFour,
    StartCpuOfOne,
    StartCpuOfTwo,
    StartCpuOfFour,
    StormCpuOfOne,
    StormCpuOfTwo,
    StormCpuOfFour,
    RssShareOfFour,
    ShardStopGap,
    ShardKillGap,
    LeaderStopGap,
    LeaderKillGap,
    FirstScalingCpu,
    PollingCpu,
    PushMedian,
    PushP99,
    RecreateSeconds,
    RecreateRequests,
    RestartSeconds,
    RestartRequests,
    RestartCpu,
    RestartApiCpu,
    RateAlone,
    RateBeside,
    HangSlowdown,
    LateAlone,
    LateBeside,
    LeaseLateness,
    SlowestAbort,
}

/// The most that the subject may show.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// Of the best of the others.
    Ratio(f64),
    Value(f64),
}

impl Figure {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::StormCpu => "controller CPU for the storm (s)",
            Self::PeakRss => "peak RSS (MiB)",
            Self::StartCpu => "CPU to start (s)",
            Self::IdleCpu => "idle CPU, scraped every 15 s (millicores)",
            Self::Writes => "writes per update, Events aside",
            Self::StormSeconds => "until the storm ends (s)",
            Self::AbortSeconds => "median until a bad version is aborted (s)",
            Self::ReplicaSetSeconds => "median until the new ReplicaSet (s)",
            Self::StormApiCpu => "API server and etcd CPU for the storm (s)",
            Self::Lists => "lists per update",
            Self::Gets => "gets per update",
            Self::Conflicts => "conflicts in the storm",
            Self::Events => "Events per update",
            Self::Queries => "Prometheus queries per update",
            Self::StartSeconds => "time to start (s)",
            Self::StartWrites => "writes at start",
            Self::StartRss => "RSS once started (MiB)",
            Self::IdleWrites => "writes while idle",
            Self::PauseQueries => "Prometheus queries while paused",
            Self::AnalysisCpu => "controller CPU (millicores)",
            Self::AnalysisApiCpu => "API server and etcd CPU (millicores)",
            Self::QueryRate => "Prometheus queries a second",
            Self::QueryCpu => "controller CPU per query (ms)",
            Self::QueryWrites => "writes per query",
            Self::SoakGrowth => "RSS after the last storm, over RSS after the second",
            Self::AloneSeconds => "one update alone (s)",
            Self::BesideSeconds => "one update beside the flood (s)",
            Self::FloodSlowdown => "beside, over alone",
            Self::EmptyRss => "peak RSS with no objects (MiB)",
            Self::RssOfOne => "peak RSS, one replica (MiB)",
            Self::RssOfTwo => "peak RSS, the most of two (MiB)",
            Self::RssOfFour => "peak RSS, the most of four (MiB)",
            Self::StartCpuOfOne => "CPU to start, one replica (s)",
            Self::StartCpuOfTwo => "CPU to start, the most of two (s)",
            Self::StartCpuOfFour => "CPU to start, the most of four (s)",
            Self::StormCpuOfOne => "CPU for the storm, one replica (s)",
            Self::StormCpuOfTwo => "CPU for the storm, the most of two (s)",
            Self::StormCpuOfFour => "CPU for the storm, the most of four (s)",
            Self::RssShareOfFour => "RSS above empty, one of four over one alone",
            Self::ShardStopGap => "a shard without an owner after a clean stop (s)",
            Self::ShardKillGap => "a shard without an owner after a kill (s)",
            Self::LeaderStopGap => "no leader after a clean stop, unsharded (s)",
            Self::LeaderKillGap => "no leader after a kill, unsharded (s)",
            Self::FirstScalingCpu => "CPU to start, and to scale every workload once (s)",
            Self::PollingCpu => "CPU while polling (millicores)",
            Self::PushMedian => "from a push to its Job, median (ms)",
            Self::PushP99 => "from a push to its Job, 99th percentile (ms)",
            Self::RecreateSeconds => "from a worker's failure to its new Job (s)",
            Self::RecreateRequests => "requests to recreate one Job",
            Self::RestartSeconds => "from the driver's failure until every Job is new (s)",
            Self::RestartRequests => "requests to restart every Job",
            Self::RestartCpu => "controller CPU for the restart (s)",
            Self::RestartApiCpu => "API server and etcd CPU for the restart (s)",
            Self::RateAlone => "healthy runs' measurements a second, alone",
            Self::RateBeside => "healthy runs' measurements a second, beside the hang",
            Self::HangSlowdown => "the first of these over the second",
            Self::LateAlone => "how late they are alone, 99th percentile (ms)",
            Self::LateBeside => "how late they are beside the hang, 99th percentile (ms)",
            Self::LeaseLateness => "the latest Lease renewal, after it was due (s)",
            Self::SlowestAbort => "the slowest abort in another namespace (s)",
        }
    }

    /// Whether less is better, so that a ratio to the best means something.
    pub(crate) fn is_cost(self) -> bool {
        !matches!(self, Self::QueryRate | Self::Queries | Self::Events | Self::RateAlone | Self::RateBeside)
    }

    pub(crate) fn target(self, scenario: Scenario) -> Option<Target> {
        Some(match (scenario, self) {
            (Scenario::Storm, Self::StormCpu | Self::StartCpu | Self::IdleCpu) => Target::Ratio(0.10),
            (Scenario::Storm, Self::PeakRss) => Target::Ratio(0.15),
            (Scenario::Storm, Self::Writes) => Target::Ratio(0.75),
            (Scenario::Storm, Self::StormSeconds) => Target::Ratio(0.80),
            (Scenario::Storm, Self::AbortSeconds) => Target::Ratio(0.70),
            (Scenario::Storm, Self::Lists) => Target::Value(1.0),
            (Scenario::Storm, Self::StartWrites) => Target::Value(0.0),
            (Scenario::Fleet10k, Self::PeakRss) => Target::Ratio(0.10),
            (Scenario::Soak, Self::SoakGrowth) => Target::Value(1.10),
            (Scenario::Flood, Self::FloodSlowdown) => Target::Value(2.0),
            (_, Self::RssShareOfFour) => Target::Value(0.40),
            (_, Self::LeaderStopGap) => Target::Value(1.0),
            (_, Self::ShardStopGap) => Target::Value(3.0),
            // The default duration of a Lease, and two seconds.
            (_, Self::ShardKillGap | Self::LeaderKillGap) => Target::Value(17.0),
            (_, Self::PushP99) => Target::Value(250.0),
            (_, Self::HangSlowdown) => Target::Value(1.05),
            (Scenario::NoisyTenants, Self::PeakRss) => Target::Value(256.0),
            (_, Self::LeaseLateness | Self::SlowestAbort) => Target::Value(1.0),
            _ => return None,
        })
    }
}
