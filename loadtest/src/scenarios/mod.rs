//! Plays a scenario, on a lab of its own.

mod hanging_provider;
mod job_set;
mod noisy_tenants;
mod replicas;
mod rollouts;
mod scaling;

use std::fs;

use anyhow::{Context, Result};
use axum::Router;
use tokio::net::TcpListener;

use crate::controller::Contender;
use crate::fleet::Fleet;
use crate::outcome::Outcome;
use crate::plan::{Plan, Scenario};
use crate::session::{Session, Setup};

/// Runs the session and saves its outcome. `position` is the controller's among those compared; 0 is the subject.
pub fn run(setup: &Setup, plan: &Plan, contender: &Contender, position: usize) -> Result<Outcome> {
    plan.validate()?;
    fs::create_dir_all(&setup.out).with_context(|| format!("cannot create {}", setup.out.display()))?;
    let mut session = Session { setup, plan, contender, outcome: Outcome::new(plan, contender, position)? };
    setup.bar.set_prefix(format!("{} {}", plan.scenario, contender.name));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    runtime.block_on(play(&mut session))?;
    session.outcome.save(&setup.out)?;
    Ok(session.outcome)
}

async fn play(session: &mut Session<'_>) -> Result<()> {
    let played = match session.plan.scenario {
        Scenario::Scaling => scaling::play(session).await,
        Scenario::Jobset => job_set::play(session).await,
        Scenario::HangingProvider => hanging_provider::play(session).await,
        Scenario::NoisyTenants => noisy_tenants::play(session).await,
        Scenario::Replicas => replicas::play(&Fleet::build(session).await?, session).await,
        _ => rollouts::Trial::start(&Fleet::build(session).await?, session).await?.play().await,
    };
    // What was measured before a failure is still worth keeping.
    session.outcome.faults.extend(played.err().map(|error| format!("{error:#}")));
    Ok(())
}

/// Serves `router` on loopback, and returns its URL.
async fn serve(router: Router) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(url)
}
