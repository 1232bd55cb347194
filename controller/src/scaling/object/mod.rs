//! ScaledObjects.

mod pass;
mod plan;
mod standing;

pub(super) use self::pass::{Memory, ObjectPass};
pub(super) use self::standing::check;
