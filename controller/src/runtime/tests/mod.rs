//! The real API client, watch code and executor against a faulty HTTP server, on a paused clock.

mod fixture;
mod server;
mod watches;
mod writes;
