//! Analyses and their providers.

mod background;
mod compare;
mod jobs;
mod prometheus;
mod runs;
mod steps;
mod templates;
mod tenants;
mod tools;
mod web;
