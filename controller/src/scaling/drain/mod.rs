//! The opted-in pods of one ReplicaSet or StatefulSet. Whoever wants fewer only says so; this drains the surplus, and
//! lowers the count as pods are released.

mod pass;
mod plan;

pub(super) use self::pass::{DrainPass, Memory};
