//! Finds the routes of a VirtualService that a Rollout's `routes`, `tlsRoutes` and `tcpRoutes` select.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;
use serin_crds::IstioVirtualService;

use crate::traffic::items;

/// A port and SNI hosts. Port 0 matches any port, and no hosts match any hosts.
type PortSelector<'a> = (i64, &'a [String]);

/// Each protocol with the indexes of its routes that get weights. `managed_indexes` are HTTP routes that never do.
pub fn select_routes(
    settings: &IstioVirtualService,
    spec: &Value,
    managed_indexes: &BTreeSet<usize>,
) -> Result<[(&'static str, BTreeSet<usize>); 3], String> {
    let list_routes = |protocol: &str| -> Vec<_> {
        let routes = items(&spec[protocol]).enumerate();
        routes.filter(|(index, _)| protocol != "http" || !managed_indexes.contains(index)).collect()
    };
    // As in Argo Rollouts, the names do not matter where there is no HTTP route at all.
    let names = if spec["http"].is_array() { &settings.routes[..] } else { &[] };
    let tls: Vec<_> = settings.tls_routes.iter().map(|route| (route.port, &route.sni_hosts[..])).collect();
    let tcp: Vec<PortSelector> = settings.tcp_routes.iter().map(|route| (route.port, &[][..])).collect();
    let selected = [
        ("http", select_by_name(&list_routes("http"), names)?),
        ("tls", select_by_port(&list_routes("tls"), &tls, "tls")?),
        ("tcp", select_by_port(&list_routes("tcp"), &tcp, "tcp")?),
    ];
    if selected.iter().all(|(_, indexes)| indexes.is_empty()) {
        return Err("has no http, tls or tcp route; add one".into());
    }
    Ok(selected)
}

fn select_only_route(routes: &[(usize, &Value)], protocol: &str, field: &str) -> Result<BTreeSet<usize>, String> {
    if routes.len() > 1 {
        return Err(format!("has {} {protocol} routes; say in {field} which of them get weights", routes.len()));
    }
    Ok(routes.iter().map(|(index, _)| *index).collect())
}

fn select_by_name(routes: &[(usize, &Value)], names: &[String]) -> Result<BTreeSet<usize>, String> {
    if names.is_empty() {
        return select_only_route(routes, "http", "routes");
    }
    let named_routes = routes.iter().filter_map(|(index, route)| Some((*index, route["name"].as_str()?)));
    let existing_names: HashSet<_> = named_routes.clone().map(|(_, name)| name).collect();
    if let Some(name) = names.iter().find(|name| !existing_names.contains(name.as_str())) {
        return Err(format!("has no http route named {name:?}; add it, or correct routes"));
    }
    let selected_names: HashSet<_> = names.iter().map(String::as_str).collect();
    Ok(named_routes.filter(|(_, name)| selected_names.contains(name)).map(|(index, _)| index).collect())
}

fn select_by_port(
    routes: &[(usize, &Value)],
    selectors: &[PortSelector],
    protocol: &str,
) -> Result<BTreeSet<usize>, String> {
    let field = format!("{protocol}Routes");
    if selectors.is_empty() {
        return select_only_route(routes, protocol, &field);
    }
    // By SNI hosts and then by port, whether the selector has matched a route.
    let mut results: BTreeMap<BTreeSet<&str>, BTreeMap<i64, bool>> = BTreeMap::new();
    for (port, hosts) in selectors {
        results.entry(hosts.iter().map(String::as_str).collect()).or_default().insert(*port, false);
    }
    let mut indexes = BTreeSet::new();
    for (index, route) in routes {
        let matches = items(&route["match"]);
        let route_hosts = matches.clone().flat_map(|entry| items(&entry["sniHosts"])).filter_map(Value::as_str);
        for hosts in [route_hosts.collect(), BTreeSet::new()] {
            let Some(results_by_port) = results.get_mut(&hosts) else { continue };
            for port in matches.clone().filter_map(|entry| entry["port"].as_i64()).chain([0]) {
                if let Some(has_matched) = results_by_port.get_mut(&port) {
                    *has_matched = true;
                    indexes.insert(*index);
                }
            }
        }
    }
    for (hosts, results_by_port) in results {
        if let Some((port, _)) = results_by_port.into_iter().find(|(_, has_matched)| !has_matched) {
            let hosts =
                if protocol == "tls" { format!(" and the hosts {:?}", Vec::from_iter(hosts)) } else { "".into() };
            return Err(format!("has no {protocol} route for port {port}{hosts}; add it, or correct {field}"));
        }
    }
    Ok(indexes)
}
