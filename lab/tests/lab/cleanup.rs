//! Nothing outlives a lab's owner, even when no destructor runs.

#![cfg(target_os = "linux")]

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::{LAB, eventually};

/// The pid and parent of each live process.
fn processes() -> Vec<(u32, u32)> {
    let read = |entry: fs::DirEntry| {
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        let (state, parent) = (fields.next()?, fields.next()?.parse().ok()?);
        (state != "Z").then_some((entry.file_name().to_str()?.parse().ok()?, parent))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(read).collect()
}

#[test]
#[ignore = "not a test: the process that the tests below start and end"]
fn owner() {
    let mut guest = LAB.command("sleep").arg("600").spawn().unwrap();
    println!("\nlab in {}", LAB.dir().display());
    io::copy(&mut io::stdin(), &mut io::sink()).unwrap();
    assert!(guest.try_wait().unwrap().is_none());
}

async fn assert_nothing_is_left(kill: bool) {
    let mut owner = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", "--nocapture", "cleanup::owner"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(owner.stdout.take().unwrap()).lines();
    let dir = lines.find_map(|line| line.unwrap().strip_prefix("lab in ").map(PathBuf::from)).unwrap();
    assert!(dir.join("kubeconfig").exists());
    let children: Vec<_> = processes().into_iter().filter(|&(_, parent)| parent == owner.id()).map(|p| p.0).collect();
    assert_eq!(children.len(), 7, "four programs, two shells and the guest");

    if kill {
        owner.kill().unwrap();
    }
    assert_eq!(owner.wait().unwrap().success(), !kill);
    eventually(0, async || processes().iter().filter(|(pid, _)| children.contains(pid)).count()).await;
    assert!(!dir.exists());
}

#[tokio::test]
async fn kill_9_leaves_nothing() {
    assert_nothing_is_left(true).await;
}

#[tokio::test]
async fn a_static_lab_leaves_nothing() {
    assert_nothing_is_left(false).await;
}
