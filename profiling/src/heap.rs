//! jemalloc's settings, and heap profiles from its samples.

use std::{collections::HashMap, ffi::c_void, io, sync::Arc};

use jemalloc_pprof::{PROF_CTL, StackProfile};

use crate::store::{Kind, Name, Saved, Store};

/// jemalloc reads this before `main`, so sampling is compiled in but inactive until a flag asks for it.
///
/// One arena and small thread caches keep fragmentation low. Freed pages go back to the kernel within a second, from
/// one background thread that sleeps while there are none. Huge pages would round the heap up in 2 MiB steps.
#[cfg(target_os = "linux")]
const SETTINGS: &str = "prof:true,prof_active:false,lg_prof_sample:18,\
    narenas:1,tcache_max:8192,cache_oblivious:false,thp:never,\
    dirty_decay_ms:1000,muzzy_decay_ms:0,background_thread:true,max_background_threads:1\0";
#[cfg(not(target_os = "linux"))]
const SETTINGS: &str = "prof:true,prof_active:false,lg_prof_sample:18,narenas:1,dirty_decay_ms:1000\0";

#[allow(unsafe_code, reason = "jemalloc declares this symbol weak, as a pointer to a C string, for programs to define")]
#[unsafe(export_name = "_rjem_malloc_conf")]
static MALLOC_CONF: &u8 = &SETTINGS.as_bytes()[0];

pub(crate) fn start_sampling() -> io::Result<()> {
    let Some(control) = PROF_CTL.as_ref() else { return Ok(()) };
    control.blocking_lock().activate().map_err(|error| io::Error::other(error.to_string()))
}

/// Once it has begun, it ends and is saved even if the future is dropped.
pub(crate) async fn capture(store: Arc<Store>) -> io::Result<Saved> {
    let control = PROF_CTL.clone().ok_or_else(|| io::Error::other("_RJEM_MALLOC_CONF turns heap profiles off"))?;
    let mut control = control.lock_owned().await;
    let dump = move || {
        let name = Name::now(Kind::Heap);
        let profile = encode(control.dump_profile().map_err(io::Error::other)?);
        // The symbol tables would otherwise stay in memory, and top the next heap profile.
        backtrace::clear_symbol_cache();
        Ok(store.keep(name, profile))
    };
    tokio::task::spawn_blocking(dump).await?
}

/// Every stack ends inside jemalloc. Cutting that off charges the bytes to the function that wanted them.
fn encode(mut profile: StackProfile) -> Vec<u8> {
    let mut known = HashMap::new();
    for (stack, _) in &mut profile.stacks {
        let is_caller =
            |&address: &usize| !*known.entry(address).or_insert_with(|| is_allocator(&function_at(address)));
        if let Some(caller) = stack.addrs.iter().rposition(is_caller) {
            stack.addrs.truncate(caller + 1);
        }
    }
    profile.to_pprof(("inuse_space", "bytes"), ("space", "bytes"), None)
}

/// The last symbol is the one that the others were inlined into.
fn function_at(address: usize) -> String {
    let mut function = String::new();
    backtrace::resolve(address as *mut c_void, |symbol| {
        function = symbol.name().map(|name| format!("{name:#}")).unwrap_or_default();
    });
    function
}

fn is_allocator(function: &str) -> bool {
    let is_c = !function.contains("::");
    let crates = ["alloc::", "hashbrown::", "tikv_jemallocator::", "__rustc::"];
    is_c || crates.iter().any(|name| function.trim_start_matches('<').starts_with(name))
}
