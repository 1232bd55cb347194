//! A TCP relay to the lab's API server, which can be made to behave like a bad network.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use super::*;

/// An answer that takes longer passes for a watch's event.
const PROMPT: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Network {
    #[default]
    Sound,
    /// Closes every connection, new ones too.
    Cut,
    /// What clients send is held up, and delivered once this ends.
    Holding,
    /// Delays each piece by up to 100 ms, and closes the connection in place of one piece in 40.
    Flaky,
    /// What the server sends unasked, as a watch does, arrives a second late or more.
    LateWatches,
}

pub struct Relay {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    network: Network,
    clients: Vec<TcpStream>,
    pieces_lost: usize,
    /// By connection.
    last_requests: HashMap<u64, Instant>,
}

impl Relay {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = relay.state.clone();
        thread::spawn(move || {
            for (seed, client) in (0..).zip(listener.incoming().flatten()) {
                let mut shared = state.lock().unwrap();
                let server = TcpStream::connect(LAB.api_url().trim_start_matches("https://"));
                let Some(server) = server.ok().filter(|_| shared.network != Network::Cut) else { continue };
                for (from, to, is_request) in [(&client, &server, true), (&server, &client, false)] {
                    let (from, to, state) = (from.try_clone().unwrap(), to.try_clone().unwrap(), state.clone());
                    thread::spawn(move || copy(from, to, is_request, &state, seed * 2 + u64::from(is_request)));
                }
                shared.clients.push(client);
            }
        });
        relay
    }

    pub fn set(&self, network: Network) {
        let state = &mut *self.state.lock().unwrap();
        state.network = network;
        if network == Network::Cut {
            state.clients.drain(..).for_each(|client| drop(client.shutdown(Shutdown::Both)));
        }
    }

    pub fn pieces_lost(&self) -> usize {
        self.state.lock().unwrap().pieces_lost
    }
}

fn copy(mut from: TcpStream, mut to: TcpStream, is_request: bool, state: &Mutex<State>, seed: u64) {
    let (mut buffer, mut random) = ([0; 1 << 14], fastrand::Rng::with_seed(seed));
    let network = || state.lock().unwrap().network;
    let _ = to.set_nodelay(true);
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        while is_request && network() == Network::Holding {
            sleep(Duration::from_millis(20));
        }
        if is_request {
            state.lock().unwrap().last_requests.insert(seed / 2, Instant::now());
        } else if network() == Network::LateWatches {
            let asked = state.lock().unwrap().last_requests.get(&(seed / 2)).copied();
            asked.filter(|asked| asked.elapsed() > PROMPT).inspect(|_| sleep(Duration::from_secs(1)));
        }
        if network() == Network::Flaky {
            if random.u8(..40) == 0 {
                state.lock().unwrap().pieces_lost += 1;
                let _ = from.shutdown(Shutdown::Both);
                break;
            }
            sleep(Duration::from_millis(random.u64(..100)));
        }
        if to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    if is_request {
        // The server would abandon a late request if it saw at once that the sender has given up.
        sleep(Duration::from_secs(3));
    }
    let _ = to.shutdown(Shutdown::Both);
}
