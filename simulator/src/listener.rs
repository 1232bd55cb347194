//! Hears the controller's log: what each pass waits for, and errors that are its own.

use std::fmt::Debug;

use tracing::field::{Field, Visit};
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

use crate::world::Shared;

pub struct Listener(pub Shared);

impl<S: Subscriber> Layer<S> for Listener {
    fn enabled(&self, metadata: &Metadata, _: Context<S>) -> bool {
        metadata.fields().field("waiting").is_some() || *metadata.level() == Level::ERROR
    }

    fn on_event(&self, event: &Event, _: Context<S>) {
        event.record(&mut &*self);
    }
}

impl Visit for &Listener {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "waiting" {
            self.0.lock().coverage.count_waiting(value);
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        if field.name() == "message" && format!("{value:?}").contains("a bug in Serin") {
            self.0.lock().judge(Err(format!("{value:?}")));
        }
    }
}
