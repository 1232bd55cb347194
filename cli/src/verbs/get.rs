//! `get`.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use futures::StreamExt;
use futures::stream::BoxStream;
use jiff::Timestamp;
use serde::Serialize;

use crate::api::{Api, Kind, Object};
use crate::flags;
use crate::output::{ColorArgs, OutputArgs, Reader, Screen, print};
use crate::view::kin::Kin;
use crate::view::report::RolloutReport;
use crate::view::snapshot::{ExperimentSnapshot, Snapshot};
use crate::view::stored::Stored;
use crate::view::{experiment, job_set, render, scaler};

#[derive(Args, Default)]
pub struct GetArgs {
    /// Its name
    #[arg(value_name = "NAME")]
    name: String,
    /// Keep the view up to date
    #[arg(short, long)]
    watch: bool,
    /// Stop watching after this long; 0 watches for ever
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    timeout_seconds: u32,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    color: ColorArgs,
}

/// `get -w`.
pub async fn watch(api: &Api, kind: Kind, name: &str, no_color: bool) -> Result<()> {
    GetArgs { name: name.into(), watch: true, color: ColorArgs { no_color }, ..GetArgs::default() }.run(api, kind).await
}

impl GetArgs {
    pub async fn run(self, api: &Api, kind: Kind) -> Result<()> {
        let (name, colors) = (&self.name, self.color.is_on());
        match kind {
            Kind::Rollout => {
                let snapshots = self.kin(api, kind).await?.map(|kin| kin.map(Snapshot::from)).boxed();
                let report = |snapshot: &Snapshot| RolloutReport::new(snapshot, Timestamp::now());
                self.show(snapshots, |snapshot| Ok(render(snapshot, Timestamp::now(), colors)), report).await
            }
            Kind::Experiment => {
                let text = |kin: &Kin| {
                    Ok(experiment::render(&ExperimentSnapshot::among(kin, &kin.root), Timestamp::now(), colors))
                };
                self.show(self.kin(api, kind).await?, text, |kin| Stored::new(kind, &kin.root)).await
            }
            _ => {
                let object: Object = api.get(kind, name).await?;
                let versions = if self.watch { api.follow(kind, &object)? } else { once(object) };
                let text = |object: &Object| match kind {
                    Kind::JobSet => job_set::render(object, colors),
                    _ => scaler::render(kind, object, Timestamp::now(), colors),
                };
                self.show(versions, text, |object| Stored::new(kind, object)).await
            }
        }
    }

    async fn kin(&self, api: &Api, kind: Kind) -> Result<BoxStream<'static, Result<Kin>>> {
        match self.watch {
            true => Kin::watch(api, kind, &self.name).await,
            false => Kin::fetch(api, kind, &self.name).await.map(once),
        }
    }

    async fn show<T, Data: Serialize>(
        &self,
        mut versions: BoxStream<'static, Result<T>>,
        text: impl Fn(&T) -> Result<String>,
        data: impl Fn(&T) -> Data,
    ) -> Result<()> {
        // The time limit starts after the first view, so that a cluster that never answers is not a success.
        let Some(mut shown) = versions.next().await.transpose()? else { return Ok(()) };
        let format = self.output.format;
        if !self.watch {
            return format.map_or_else(|| print(&text(&shown)?), |format| format.print(&data(&shown))).map(drop);
        }
        let limit = flags::limit(Duration::from_secs(self.timeout_seconds.into()));
        let mut deadline = std::pin::pin!(tokio::time::sleep(limit));
        let mut screen = Screen::new();
        loop {
            let reader = match format {
                Some(format) => print(&format.frame(&data(&shown))?)?,
                None => screen.show(&text(&shown)?)?,
            };
            if reader == Reader::Gone {
                return Ok(());
            }
            tokio::select! {
                Some(next) = versions.next() => shown = next?,
                // Ages advance on a terminal; a log gets a frame only when something has changed.
                () = tokio::time::sleep(Duration::from_secs(1)), if screen.redraws() && format.is_none() => {}
                () = &mut deadline => return Ok(()),
            }
        }
    }
}

fn once<T: Send + 'static>(only: T) -> BoxStream<'static, Result<T>> {
    futures::stream::iter([Ok(only)]).boxed()
}
