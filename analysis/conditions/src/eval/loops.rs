//! The functions that take a predicate.

use std::collections::BTreeMap;

use super::{Evaluator, access, operators};
use crate::error::{Error, Result};
use crate::functions::sorting;
use crate::memory::SLOT_BYTES;
use crate::syntax::{Binary, Loop, LoopCall};
use crate::value::{Key, List, ListKind, MapKind, Value};

/// A group of `groupBy` with its first member, while the groups are collected.
const GROUP_BYTES: usize = 256;

/// The state of a running predicate.
pub struct Frame {
    list: Value,
    pub index: usize,
    pub accumulator: Value,
}

impl Evaluator<'_> {
    pub(super) fn run_loop(&mut self, call: &LoopCall) -> Result<Value> {
        if call.backwards && self.operand_waits {
            return Err(misplaced_search());
        }
        let list = self.value(call.list)?;
        // A string or map whose type was not known in advance has a length too, and Go goes by that.
        let length = list.length().ok_or_else(|| list.ty().instead_of("a list").within(call.function.name()))?;
        self.frames.push(Frame { list, index: 0, accumulator: Value::Nil });
        let outcome = match call.function {
            Loop::Map => self.transform(call, length),
            Loop::Sum => self.sum(call, length),
            Loop::Reduce => self.reduce(call, length),
            Loop::GroupBy => self.group(call, length),
            Loop::SortBy => self.sort(call, length),
            _ => self.search(call, length).and_then(|found| self.conclude(call, &found)),
        };
        self.frames.pop();
        outcome
    }

    pub(super) fn element(&mut self) -> Result<Value> {
        let frame = self.frame()?;
        access::element(&frame.list, frame.index as i64)
    }

    fn element_at(&mut self, index: usize) -> Result<Value> {
        self.frame()?.index = index;
        self.element()
    }

    /// The predicate's value for an element, or the element itself if there is no predicate.
    fn apply(&mut self, call: &LoopCall, index: usize) -> Result<Value> {
        self.frame()?.index = index;
        match call.predicate {
            Some(predicate) if index > 0 && matches!(call.function, Loop::Map | Loop::Filter) => {
                self.later_value(predicate)
            }
            Some(predicate) => self.value(predicate),
            None => self.context.spend_steps(1).and_then(|()| self.element()),
        }
    }

    /// The places of the elements that match, or for `all` that do not, up to as many as settle the answer.
    fn search(&mut self, call: &LoopCall, length: usize) -> Result<Vec<usize>> {
        let enough = match call.function {
            Loop::One | Loop::Count | Loop::Filter => call.enough,
            _ => Some(1),
        };
        let mut found = Vec::new();
        for step in 0..length {
            let index = if call.backwards { length - 1 - step } else { step };
            if self.apply(call, index)?.as_bool()? != (call.function == Loop::All) {
                found.push(index);
                if Some(found.len()) == enough {
                    break;
                }
            }
        }
        Ok(found)
    }

    fn conclude(&mut self, call: &LoopCall, found: &[usize]) -> Result<Value> {
        match (call.function, found.first()) {
            (Loop::All | Loop::None, first) => Ok(Value::Bool(first.is_none())),
            (Loop::Any, first) => Ok(Value::Bool(first.is_some())),
            (Loop::One, _) => Ok(Value::Bool(found.len() == 1)),
            (Loop::Count, _) => Ok(Value::count(found.len())),
            (Loop::Filter, _) => {
                self.context.spend_list(found.len())?;
                List::value(ListKind::Mixed, found.iter().map(|&index| self.element_at(index)).collect::<Result<_>>()?)
            }
            (_, None) => Ok(Value::Nil),
            (Loop::Find | Loop::FindLast, Some(&index)) => self.element_at(index),
            (_, Some(&index)) => Ok(Value::count(index)),
        }
    }

    fn apply_to_all(&mut self, call: &LoopCall, length: usize) -> Result<Vec<Value>> {
        self.context.spend_list(length)?;
        let mut values = Vec::with_capacity(length);
        for index in 0..length {
            values.push(self.apply(call, index)?);
        }
        Ok(values)
    }

    fn transform(&mut self, call: &LoopCall, length: usize) -> Result<Value> {
        List::value(ListKind::Mixed, self.apply_to_all(call, length)?)
    }

    fn sum(&mut self, call: &LoopCall, length: usize) -> Result<Value> {
        let mut total = Value::Int(0);
        for index in 0..length {
            let term = self.apply(call, index)?;
            total = operators::binary(Binary::Add, &term, &total, &mut self.context)?;
        }
        Ok(total)
    }

    fn reduce(&mut self, call: &LoopCall, length: usize) -> Result<Value> {
        let (mut accumulator, start) = match call.extra {
            Some(initial) => (self.value(initial)?, 0),
            None if length == 0 => {
                return Err(Error::new("the list is empty").within("reduce").remedy("give an initial value"));
            }
            None => (self.element()?, 1),
        };
        for index in start..length {
            self.frame()?.accumulator = accumulator;
            accumulator = self.apply(call, index)?;
        }
        Ok(accumulator)
    }

    fn group(&mut self, call: &LoopCall, length: usize) -> Result<Value> {
        let keys = self.apply_to_all(call, length)?;
        self.gather(keys)
    }

    fn gather(&mut self, keys: Vec<Value>) -> Result<Value> {
        let mut groups: BTreeMap<Key, Vec<Value>> = BTreeMap::new();
        for (index, key) in keys.into_iter().enumerate() {
            self.context.spend_steps(key.weight())?;
            let members = groups.entry(Key::new(key, index)?).or_default();
            self.context.spend_memory(if members.is_empty() { GROUP_BYTES } else { SLOT_BYTES })?;
            members.push(self.element_at(index)?);
        }
        let entries = groups
            .into_iter()
            .map(|(key, members)| Ok((key.value, List::value(ListKind::Mixed, members)?)))
            .collect::<Result<_>>()?;
        self.context.map(MapKind::Groups, entries)
    }

    fn sort(&mut self, call: &LoopCall, length: usize) -> Result<Value> {
        let order = call.extra.map(|order| self.value(order)).transpose()?;
        let keys = self.apply_to_all(call, length)?;
        let places = sorting::order(&keys, order.as_ref(), &mut self.context).map_err(|e| e.within("sortBy"))?;
        let items = places.into_iter().map(|index| self.element_at(index)).collect::<Result<_>>()?;
        List::value(ListKind::Mixed, items)
    }
}

/// After a search from the end, Go puts a stray boolean in place of the waiting operand, and fails or misjudges.
fn misplaced_search() -> Error {
    Error::new("a search for the last match cannot follow another operand, since Argo Rollouts misreads that")
        .remedy("name it first, as in `let x = findLast(result, # > 0); 1 < x`")
}
