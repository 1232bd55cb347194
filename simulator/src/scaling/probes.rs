//! The external scaler and the way to the workers.

use std::net::SocketAddr;
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::BoxStream;
use jiff::Timestamp;
use serin_controller::Kind;
use serin_scaling::drain::{Signal, Verb, Word};
use serin_scaling::read::{self, Probes, Subject};
use serin_scaling::trigger::{Goal, Reading, Trigger};
use tokio::sync::mpsc;
use tokio::time::sleep;

use crate::app::key;
use crate::objects::uid;
use crate::world::Shared;

const TIMEOUT: Duration = Duration::from_secs(3);
const LATE_BY: Duration = Duration::from_secs(30);

pub struct Listeners(pub Shared);

#[async_trait]
impl Probes for Listeners {
    async fn read(&self, _: Subject<'_>, _: &Trigger, _: &[SocketAddr]) -> Result<Reading, String> {
        let (took, reading) = {
            let world = &mut *self.0.lock();
            let load = world.scaling.as_ref().map_or(0, |cluster| cluster.workers.load);
            match world.faults.outage.filter(|(_, until)| world.uptime() < *until) {
                Some(_) => (TIMEOUT, Err("timed out".into())),
                None => (world.latency(), Ok(Reading::of("queue", load as f64, Goal { target: 1.0, activation: 0.0 }))),
            }
        };
        sleep(took).await;
        reading
    }

    async fn pushes(&self, _: Subject<'_>, _: &Trigger) -> Result<BoxStream<'static, Result<bool, String>>, String> {
        let (sender, mut pushes) = mpsc::unbounded_channel();
        self.0.lock().scaling.as_mut().ok_or("no scaler")?.streams.push(sender);
        Ok(futures::stream::poll_fn(move |context| pushes.poll_recv(context)).map(|()| Ok(true)).boxed())
    }

    async fn ask(&self, pod: Subject<'_>, _: &Signal, verb: Verb, order: u64) -> Result<Word, String> {
        let (latency, is_late, is_unreachable) = {
            let world = &mut *self.0.lock();
            let (latency, now) = (world.latency(), world.uptime());
            let cluster = world.scaling.as_mut().ok_or("no workers")?;
            (
                latency,
                verb != Verb::Peek && std::mem::take(&mut cluster.delays_next_handshake),
                now < cluster.unreachable_until,
            )
        };
        let (world, pod) = (self.0.clone(), key(Kind::Worker, pod.name));
        // A successor of the same name has another address.
        let meant = world.lock().server.objects.get(&pod).map(|pod| uid(pod).to_owned()).unwrap_or_default();
        let delivery = async move {
            sleep(if is_late { LATE_BY } else { latency }).await;
            let world = &mut *world.lock();
            let now = world.uptime();
            let worker = world.scaling.as_mut().and_then(|cluster| cluster.workers.running.get_mut(&meant));
            let word = worker.ok_or("connection refused".to_owned()).and_then(|it| it.answer(verb, order, now));
            world.note(|_| format!("  worker {}: {verb:?} {order}: {word:?}", pod.name()));
            world.changed.notify_one();
            word
        };
        match (!is_unreachable).then(|| tokio::spawn(delivery)).filter(|_| !is_late) {
            Some(delivery) => {
                let word = delivery.await.map_err(|error| error.to_string())?;
                sleep(latency).await;
                word
            }
            None => {
                sleep(TIMEOUT).await;
                Err("timed out".into())
            }
        }
    }

    async fn evaluate(
        &self,
        _: &str,
        formula: String,
        variables: Vec<(String, Option<f64>)>,
        now: Timestamp,
    ) -> Result<f64, String> {
        read::evaluate(&formula, &variables, now)
    }
}
