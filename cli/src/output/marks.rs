//! The icon and colour that go with each status.

use console::Color;

use super::text::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Good,
    Bad,
    Warning,
    Doubt,
    Working,
    Waiting,
    Paused,
    Idle,
}

impl Mark {
    /// For the phase of a Rollout, ReplicaSet, AnalysisRun, metric or measurement.
    pub fn of(phase: &str) -> Self {
        match phase {
            "Healthy" | "Successful" => Self::Good,
            "Degraded" | "Failed" => Self::Bad,
            "Error" => Self::Warning,
            "Progressing" | "Running" => Self::Working,
            "Pending" => Self::Waiting,
            "Paused" => Self::Paused,
            "ScaledDown" => Self::Idle,
            _ => Self::Doubt,
        }
    }

    pub fn before(self, words: &str) -> Text {
        self.icon().then(" ").then(words)
    }

    pub fn icon(self) -> Text {
        let (icon, color) = match self {
            Self::Good => ("✔", Some(Color::Green)),
            Self::Bad => ("✖", Some(Color::Red)),
            Self::Warning => ("⚠", Some(Color::Red)),
            Self::Doubt => ("?", Some(Color::Yellow)),
            Self::Working => ("◌", Some(Color::Blue)),
            Self::Waiting => ("◷", Some(Color::Yellow)),
            Self::Paused => ("॥", None),
            Self::Idle => ("•", None),
        };
        Text::colored(icon, color)
    }
}

pub fn phase(phase: &str) -> Text {
    Mark::of(phase).before(phase)
}
