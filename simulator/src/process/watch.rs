//! A process's watch of one kind: a list, and then each change once its delay is over.

use std::collections::VecDeque;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use serde_json::Value;
use serin_controller::{ApiError, Clock, Kind, WatchEvent};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};

use super::{Process, answered, raw};
use crate::model::Change;
use crate::scaling::stored_kind;
use crate::world::World;

const SLOW_LIST: Duration = Duration::from_secs(31);
const BREAK_POLL: Duration = Duration::from_secs(1);

pub fn follow(process: Process, kind: Kind) -> BoxStream<'static, Result<WatchEvent, ApiError>> {
    let watch = Watch { process, kind, stage: Stage::New };
    futures::stream::unfold(watch, |mut watch| async { Some((watch.next().await, watch)) }).boxed()
}

struct Watch {
    process: Process,
    kind: Kind,
    stage: Stage,
}

type Changes = mpsc::UnboundedReceiver<(Instant, Change)>;

enum Stage {
    New,
    Announced,
    Following(VecDeque<WatchEvent>, Changes),
}

impl Watch {
    async fn next(&mut self) -> Result<WatchEvent, ApiError> {
        if let Stage::Announced = self.stage {
            self.stage = Stage::New;
            self.stage = self.list().await?;
        }
        let Stage::Following(listed, changes) = &mut self.stage else {
            self.stage = Stage::Announced;
            return Ok(WatchEvent::ListStarted);
        };
        if let Some(event) = listed.pop_front() {
            return Ok(event);
        }
        if let Some((due, Change { key, version, before, after })) = changes.recv().await {
            // A broken watch loses what was under way, and its client notices within `BREAK_POLL`.
            while !changes.is_closed() && Instant::now() < due {
                sleep_until(due.min(Instant::now() + BREAK_POLL)).await;
            }
            if !changes.is_closed() {
                self.process.learn(&key, version, after.as_ref());
                let mut object = raw(after.as_deref().or(before.as_deref()).unwrap_or(&Value::Null));
                object.metadata.resource_version = Some(version.to_string());
                return Ok(if after.is_some() { WatchEvent::Changed(object) } else { WatchEvent::Removed(object) });
            }
        }
        self.stage = Stage::New;
        Err(answered(410))
    }

    async fn list(&self) -> Result<Stage, ApiError> {
        let Self { process, kind, .. } = self;
        let latency = process.0.world.lock().latency();
        sleep(latency).await;
        let (error, is_slow) = {
            let World { faults, .. } = &*process.0.world.lock();
            let is_slow = faults.slow_lists_until.get(kind).is_some_and(|until| process.uptime() < *until);
            (faults.get_request_error(*kind, process.uptime()), is_slow)
        };
        if let Some(error) = error {
            return Err(error);
        }
        if is_slow {
            sleep(SLOW_LIST).await;
            return Err(answered(504));
        }
        process.reset_knowledge_after_restore();
        let (sender, changes) = mpsc::unbounded_channel();
        let (listed, version): (Vec<_>, _) = {
            let world = &mut *process.0.world.lock();
            world.watches.retain(|(_, watch)| !watch.is_closed());
            world.watches.push((*kind, sender));
            process.0.state.lock().knowledge.learn_list(*kind, &world.server, process.uptime());
            let objects = world.server.objects.of(stored_kind(*kind));
            (objects.map(|(_, object)| WatchEvent::Listed(raw(object))).collect(), world.server.version)
        };
        sleep(latency).await;
        if changes.is_closed() {
            return Err(ApiError::Unanswered("connection reset".into()));
        }
        let end = [WatchEvent::ListEnded { version }, WatchEvent::Established];
        Ok(Stage::Following(listed.into_iter().chain(end).collect(), changes))
    }
}
