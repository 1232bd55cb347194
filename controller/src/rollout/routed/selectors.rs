//! Points each Service and subset at its version, once that can carry what still arrives there.

use super::aim::Aim;
use super::ground::{Fork, Ground, Mode, Outlet, Selector};
use super::sizes::lingering;
use super::weights::Outcome;
use crate::rollout::draft::Draft;
use crate::rollout::services;
use crate::rollout::view::{ReplicaSet, is};
use crate::traffic::{Sides, subsets};

/// What will be selected once this pass's writes are made.
pub struct Selections {
    /// For each fork, the hashes that each side leads to.
    pub hashes: Vec<Sides<Vec<String>>>,
    pub have_arrived: bool,
    /// The hashes that something has only now stopped selecting.
    pub left: Vec<String>,
}

pub fn follow(ground: &Ground, aim: &Aim, routes: &Outcome, draft: &mut Draft) -> Selections {
    let mut selections = Selections { hashes: Vec::new(), have_arrived: true, left: Vec::new() };
    for (fork, load) in ground.forks.iter().zip(&routes.loads) {
        let mover = Mover { ground, fork, load: *load, is_settled: routes.is_settled };
        let candidate = ground.candidate.filter(|_| aim.canary_pods > 0 || ground.scale.replicas == 0);
        // Outside an update, the spare Service of a pair stays where it is.
        let canary_home = candidate.or((!fork.is_ping_pong && lingering(ground).is_none()).then_some(ground.main));
        let moves = Sides {
            stable: fork.outlets.stable.iter().map(|outlet| mover.stable(outlet)).collect::<Vec<_>>(),
            canary: fork.outlets.canary.iter().map(|outlet| mover.canary(outlet, candidate)).collect(),
        };
        let hashes = write(ground, fork, &moves, draft);
        let outlets = fork.outlets.stable.iter().chain(&fork.outlets.canary);
        let moved =
            outlets.zip(hashes.stable.iter().chain(&hashes.canary)).filter(|(outlet, hash)| outlet.hash != **hash);
        selections.left.extend(moved.filter_map(|(outlet, _)| outlet.hash.clone()));
        let all_are =
            |hashes: &[Option<String>], set: &ReplicaSet| hashes.iter().all(|hash| hash.as_deref() == Some(&set.hash));
        // An update does not wait for a broken stable version, which it may be there to replace.
        selections.have_arrived &= (ground.candidate.is_some() || all_are(&hashes.stable, ground.main))
            && canary_home.is_none_or(|home| all_are(&hashes.canary, home));
        let resolved = |hashes: Vec<Option<String>>| {
            hashes.into_iter().map(|hash| hash.unwrap_or_else(|| ground.main.hash.to_string())).collect()
        };
        selections.hashes.push(Sides { canary: resolved(hashes.canary), stable: resolved(hashes.stable) });
    }
    selections
}

/// Each method gives the ReplicaSet to select now, or `None` to leave the outlet as it is.
struct Mover<'a> {
    ground: &'a Ground<'a>,
    fork: &'a Fork<'a>,
    load: Sides<i32>,
    is_settled: bool,
}

impl<'a> Mover<'a> {
    fn is_full(&self, set: &ReplicaSet) -> bool {
        self.ground.serving(set) >= self.ground.scale.replicas
    }

    fn stable(&self, outlet: &Outlet) -> Option<&'a ReplicaSet> {
        let Ground { main, scale, mode, .. } = *self.ground;
        if mode != Mode::Checked && !outlet.is_ours {
            return None;
        }
        let Some(hash) = &outlet.hash else { return Some(main).filter(|main| self.may_adopt(main)) };
        let is_stranded = self.ground.set_of(Some(hash)).is_none_or(|selected| self.ground.serving(selected) == 0);
        let also_canary = self.ground.all_select(&self.fork.outlets.canary, Some(main));
        let load = (self.load.stable + if also_canary { self.load.canary } else { 0 }).min(scale.total);
        let can_carry = self.load.stable == 0 || scale.carried_by(self.ground.serving(main)) >= load;
        let may_move = self.is_full(main)
            || (is_stranded && (self.ground.serving(main) > 0 || (self.load.stable == 0 && self.is_settled)))
            || (self.ground.serving(main) > 0 && self.is_settled && can_carry);
        (*hash == *main.hash || may_move).then_some(main)
    }

    fn canary(&self, outlet: &Outlet, candidate: Option<&'a ReplicaSet>) -> Option<&'a ReplicaSet> {
        if self.ground.mode == Mode::Withdrawal || (self.ground.mode == Mode::Abort && !outlet.is_ours) {
            return None;
        }
        let (main, selected) = (self.ground.main, self.ground.set_of(outlet.hash.as_deref()));
        if let Some(candidate) = candidate {
            let is_on_main = selected.is_some_and(|selected| is(selected, Some(main)));
            let is_idle = self.load.canary == 0 && (self.is_settled || self.ground.sighting.is_unused);
            // It comes by way of stable, so that a proxy which learns of the weight first finds pods there.
            let is_next = is_idle && (is_on_main || self.fork.is_ping_pong);
            let has_pods = self.ground.serving(candidate) > 0 || self.ground.scale.replicas == 0;
            let is_hurried = self.ground.view.stored.promote_full && self.is_full(candidate);
            if outlet.hash.as_deref() == Some(&candidate.hash) || (is_next && has_pods) || is_hurried {
                return Some(candidate);
            }
        }
        match outlet.hash {
            _ if self.fork.is_ping_pong => None,
            // As in Argo Rollouts, but only while there are pods behind it.
            _ if outlet.is_subset()
                && self.load.canary == 0
                && selected.is_some_and(|it| is(it, lingering(self.ground))) =>
            {
                None
            }
            None => Some(main).filter(|main| self.may_adopt(main)),
            Some(_) if selected.is_some_and(|selected| is(selected, Some(main))) => Some(main),
            Some(_) => (self.is_full(main) || (self.load.canary == 0 && self.is_settled)).then_some(main),
        }
    }

    /// Until then it selects every pod, so it is narrowed only to a ReplicaSet that has all of its own.
    fn may_adopt(&self, set: &ReplicaSet) -> bool {
        self.is_full(set)
            || self.load.stable == 0
            || (set.size > 0 && set.available >= set.size && set.size >= self.ground.scale.pods(self.load.stable))
    }
}

/// Returns the hashes after the writes.
fn write(
    ground: &Ground,
    fork: &Fork,
    moves: &Sides<Vec<Option<&ReplicaSet>>>,
    draft: &mut Draft,
) -> Sides<Vec<Option<String>>> {
    let view = ground.view;
    let sides = [(&fork.outlets.stable, &moves.stable), (&fork.outlets.canary, &moves.canary)];
    // The two subsets share an object, and so a write. Each is the last of its side.
    let [stable, canary] = sides.map(|(_, moves)| moves.last().copied().flatten().map(|set| &*set.hash));
    let subsets_moved = match fork.outlets.stable.last().map(|outlet| outlet.object) {
        Some(Selector::Subset(settings, rule)) if stable.or(canary).is_some() => {
            subsets::select(settings, rule, view.rollout.name(), Sides { canary, stable }, &ground.guests)
                .map(|write| draft.write(write))
        }
        _ => None,
    };
    let [stable, canary] = sides.map(|(outlets, moves)| {
        let after = |(outlet, chosen): (&Outlet, &Option<&ReplicaSet>)| {
            let Some(hash) = chosen.map(|set| &*set.hash) else { return outlet.hash.clone() };
            let is_there = match outlet.object {
                Selector::Subset(..) => subsets_moved != Some(false),
                Selector::Service(_) if outlet.is_ours && outlet.hash.as_deref() == Some(hash) => true,
                Selector::Service(service) => {
                    draft.write(services::switch(view, service, outlet.hash.as_deref(), hash))
                }
            };
            if is_there { Some(hash.to_owned()) } else { outlet.hash.clone() }
        };
        outlets.iter().zip(moves).map(after).collect()
    });
    Sides { canary, stable }
}
