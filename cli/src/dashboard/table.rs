//! The fleet as short rows in the order of their last change, so that a reader needs only a place in that order.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;
use serin_crds::names::PHASE_PAUSED;

use super::problem::Problem;
use crate::api::Object;
use crate::view::report::RolloutRow;
use crate::view::rollout::RolloutView;

/// Bounds what a browser that does not read can keep in memory.
const ROWS_PER_FRAME: usize = 1000;
/// Beyond this many notes of deleted rows, all readers start again.
const MAX_GONE: usize = 1000;
const MAX_TEXT_CHARS: usize = 400;

type Key = Arc<str>;

#[derive(Clone)]
pub struct Row {
    key: Key,
    /// `Cells` in `web/types.d.ts`. Without the fields' names it is half the size.
    cells: Arc<RawValue>,
}

impl Row {
    pub fn new(object: Object) -> Self {
        let view = RolloutView::new(object);
        let row = RolloutRow::new(&view);
        let cut = |text: &str| text.chars().take(MAX_TEXT_CHARS).collect::<String>();
        let labels: Vec<_> = view.object.metadata.labels.iter().flatten().map(|(k, v)| format!("{k}={v}")).collect();
        let key = format!("{}/{}", row.namespace, row.name);
        let cells = json!([
            key,
            cut(&row.phase),
            cut(row.pod_failures.as_ref().filter(|_| row.phase == PHASE_PAUSED).unwrap_or(&row.message)),
            row.since.map(|time| time.0.as_second()),
            row.aborted,
            row.awaits_promotion,
            row.strategy,
            row.step,
            row.step_count,
            row.set_weight.map(|weight| f64::from(weight) * 100.0 / f64::from(row.max_weight.max(1))),
            row.available,
            row.desired,
            cut(&row.images.join(" ")),
            cut(&labels.join(" ")),
        ]);
        Self { key: key.into(), cells: serde_json::value::to_raw_value(&cells).unwrap_or_default().into() }
    }
}

#[derive(Default)]
pub struct Table {
    /// A row that is gone has no cells.
    entries: BTreeMap<u64, (Key, Option<Arc<RawValue>>)>,
    places: HashMap<Key, u64>,
    last_place: u64,
    gone: usize,
    /// Rises when notes of deleted rows are thrown away.
    epoch: u64,
    pub is_listed: bool,
    /// Why the rows may be out of date.
    pub stale: Option<String>,
    pub end: Option<Problem>,
}

/// What one browser has been sent.
#[derive(Default)]
pub struct Cursor {
    epoch: Option<u64>,
    place: u64,
    complete: bool,
    stale: Option<String>,
}

#[derive(Serialize)]
struct Frame<'a> {
    /// Whether to forget every earlier row.
    reset: bool,
    rows: Vec<&'a RawValue>,
    gone: Vec<&'a str>,
    /// Whether the whole fleet has now been sent.
    complete: bool,
    stale: Option<&'a str>,
}

impl Table {
    /// These return whether readers have anything to learn.
    pub fn put(&mut self, row: Row) -> bool {
        self.write(row.key, Some(row.cells))
    }

    pub fn remove(&mut self, row: &Row) -> bool {
        self.write(row.key.clone(), None)
    }

    pub fn replace_all(&mut self, rows: Vec<Row>) -> bool {
        let listed: HashSet<_> = rows.iter().map(|row| &row.key).collect();
        let vanished: Vec<_> = self.places.keys().filter(|key| !listed.contains(key)).cloned().collect();
        vanished.into_iter().for_each(|key| _ = self.write(key, None));
        rows.into_iter().for_each(|row| _ = self.put(row));
        self.is_listed = true;
        true
    }

    fn write(&mut self, key: Key, cells: Option<Arc<RawValue>>) -> bool {
        let place = self.places.get(&key).copied();
        let before = place.and_then(|place| self.entries.get(&place)?.1.as_deref());
        if before.map(RawValue::get) == cells.as_deref().map(RawValue::get) {
            return false;
        }
        self.gone = self.gone + usize::from(cells.is_none()) - usize::from(place.is_some() && before.is_none());
        place.map(|place| self.entries.remove(&place));
        self.last_place += 1;
        self.places.insert(key.clone(), self.last_place);
        self.entries.insert(self.last_place, (key, cells));
        if self.gone > MAX_GONE {
            self.entries.retain(|_, (_, cells)| cells.is_some());
            self.places.retain(|_, place| self.entries.contains_key(place));
            (self.gone, self.epoch) = (0, self.epoch + 1);
        }
        true
    }

    pub fn end_with(&mut self, problem: Problem) {
        *self = Self { end: Some(problem), ..Self::default() };
    }

    /// The next frame for this reader, if there is anything to say.
    pub fn read(&self, cursor: &mut Cursor) -> Option<String> {
        // The list may yet be refused.
        if !self.is_listed && self.entries.is_empty() && self.stale.is_none() {
            return None;
        }
        let reset = cursor.epoch != Some(self.epoch);
        if reset {
            *cursor = Cursor { epoch: Some(self.epoch), ..Cursor::default() };
        }
        let (mut rows, mut gone, mut unread) = (Vec::new(), Vec::new(), self.entries.range(cursor.place + 1..));
        for (place, (key, cells)) in unread.by_ref().take(ROWS_PER_FRAME) {
            cursor.place = *place;
            match cells {
                Some(cells) => rows.push(&**cells),
                None => gone.push(&**key),
            }
        }
        let complete = cursor.complete || (self.is_listed && unread.next().is_none());
        if !reset && rows.is_empty() && gone.is_empty() && complete == cursor.complete && self.stale == cursor.stale {
            return None;
        }
        (cursor.complete, cursor.stale) = (complete, self.stale.clone());
        serde_json::to_string(&Frame { reset, rows, gone, complete, stale: self.stale.as_deref() }).ok()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn row(number: usize, version: u32) -> Row {
        let key = number.to_string();
        Row { cells: serde_json::value::to_raw_value(&json!([key, version])).unwrap().into(), key: key.into() }
    }

    #[test]
    fn readers_of_any_speed_end_with_the_same_rows_and_the_table_stays_bounded() {
        const NAMES: usize = 4000;
        let (mut random, mut table, mut truth) = (fastrand::Rng::with_seed(7), Table::default(), BTreeMap::new());
        let mut readers = [3, 500, 9000].map(|pace| (pace, Cursor::default(), BTreeMap::new()));
        let read = |table: &Table, cursor: &mut Cursor, seen: &mut BTreeMap<String, Value>| {
            let frame: Value = serde_json::from_str(&table.read(cursor)?).unwrap();
            let [rows, gone] = ["rows", "gone"].map(|field| frame[field].as_array().unwrap());
            assert!(rows.len() + gone.len() <= ROWS_PER_FRAME);
            if frame["reset"] == true {
                seen.clear();
            }
            seen.extend(rows.iter().map(|row| (row[0].as_str().unwrap().into(), row[1].clone())));
            gone.iter().for_each(|key| _ = seen.remove(key.as_str().unwrap()));
            Some(())
        };
        for turn in 0..20_000 {
            let (number, version) = (random.usize(..NAMES), random.u32(..3));
            if turn % 7000 == 1 {
                table.replace_all((0..number).map(|number| row(number, 9)).collect());
                truth = (0..number).map(|number| (number.to_string(), json!(9))).collect();
            } else if version == 0 {
                table.remove(&row(number, 0));
                truth.remove(&number.to_string());
            } else {
                table.put(row(number, version));
                truth.insert(number.to_string(), json!(version));
            }
            assert!(table.entries.len() <= truth.len() + MAX_GONE && table.places.len() == table.entries.len());
            for (_, cursor, seen) in readers.iter_mut().filter(|(pace, ..)| turn % pace == 0) {
                read(&table, cursor, seen);
            }
        }
        assert!(table.epoch > 0);
        for (_, cursor, seen) in &mut readers {
            while read(&table, cursor, seen).is_some() {}
            assert!(cursor.complete && *seen == truth);
        }
    }

    #[test]
    fn a_change_that_no_cell_shows_is_not_sent() {
        let (mut table, mut cursor) = (Table::default(), Cursor::default());
        let version = |version: &str| Row::new(json!({"metadata": {"name": "a", "resourceVersion": version}}).into());
        assert!(table.read(&mut cursor).is_none());
        table.replace_all(vec![version("1")]);
        assert!(table.read(&mut cursor).is_some());
        assert!(!table.put(version("2")) && table.read(&mut cursor).is_none());
    }
}
