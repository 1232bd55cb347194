//! The commands that read and give orders.

mod by_name;
mod connection;
mod fleet;
mod shell;
mod why;
