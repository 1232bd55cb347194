//! Orderings that a real cluster produces too rarely to test there: crashes, stale views, refused writes.

mod aborts;
mod faults;
mod gateway_status;
mod requests;
mod routes;
mod server;
mod takeover;
mod updates;
mod withdrawal;
mod world;
