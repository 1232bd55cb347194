//! What the planner asks of every router.

use serin_crds::{HeaderRoutingMatch, SetMirrorRoute};

#[derive(Clone, Copy, Debug)]
pub struct Order<'a> {
    pub services: Sides<&'a str>,
    /// The weight that stands for all traffic.
    pub total: i32,
    pub shift: Shift,
    /// The header and mirror routes that are to exist, highest precedence first.
    pub managed: &'a [ManagedRoute<'a>],
    pub guests: &'a Guests,
}

/// The Services of Experiments. Their weights come off stable's.
#[derive(Debug, Default)]
pub struct Guests {
    pub wanted: Vec<Guest>,
    /// Every one that a route may have. Those that are not wanted are removed.
    pub known: Vec<String>,
}

#[derive(Debug)]
pub struct Guest {
    pub service: String,
    pub hash: String,
    /// The `spec.ports` of its Service.
    pub ports: Vec<serde_json::Value>,
    pub weight: i32,
}

impl Guests {
    pub fn include(&self, service: Option<&str>) -> bool {
        self.known.iter().any(|known| Some(&**known) == service)
    }

    /// What is left of stable's weight.
    pub fn leave(&self, weight: i32) -> i32 {
        self.wanted.iter().fold(weight, |left, guest| left.saturating_sub(guest.weight).max(0))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sides<T> {
    pub canary: T,
    pub stable: T,
}

/// Where the canary's weight is to go, and how far the pods let it. Each route moves from where it stands, since drift
/// or a refused write can leave them apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    pub wanted: i32,
    /// No weight rises above this.
    pub most: i32,
    /// None falls below this.
    pub least: i32,
}

impl Shift {
    pub const HOLD: Self = Self { wanted: 0, most: 0, least: i32::MAX };

    pub fn from(self, before: i32) -> Share {
        Share { before, after: self.wanted.clamp(self.least.min(before), self.most.max(before)) }
    }
}

/// The canary's weight on one route.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    pub before: i32,
    pub after: i32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ManagedRoute<'a> {
    Header(&'a str, &'a [HeaderRoutingMatch]),
    Mirror(&'a SetMirrorRoute),
}

impl<'a> Order<'a> {
    pub fn header_routes(&self) -> impl Iterator<Item = (&'a str, &'a [HeaderRoutingMatch])> + use<'a> {
        self.managed.iter().filter_map(|route| match route {
            ManagedRoute::Header(name, tests) => Some((*name, *tests)),
            ManagedRoute::Mirror(_) => None,
        })
    }

    /// Each Service with its weight: the canary, the guests, and stable.
    pub fn backends(&self, canary: i32) -> Vec<(&'a str, i32)> {
        let guests = self.guests.wanted.iter().map(|guest| (guest.service.as_str(), guest.weight));
        let stable = (self.services.stable, self.guests.leave(self.total - canary));
        [(self.services.canary, canary)].into_iter().chain(guests).chain([stable]).collect()
    }

    /// Stable's weight as if there were no guests. Where they took more than it had, the rest was never stable's.
    pub fn without_guests(&self, canary: i64, stable: i64, guests: i64) -> i64 {
        match stable {
            0 => guests.min(i64::from(self.total).saturating_sub(canary).max(0)),
            _ => stable.saturating_add(guests),
        }
    }

    /// From the weights that a route has now, which need not add up to the total.
    pub fn share(&self, canary: i64, stable: i64, others: i64) -> Share {
        let [canary, stable, others, total] =
            [canary, stable, others, self.total.into()].map(|weight| weight.clamp(0, i32::MAX.into()));
        // Other destinations keep their weight, even when that leaves stable less than nothing.
        let sum = if stable == 0 && others > 0 { total.max(canary) } else { canary + stable + others };
        // Rounded up, so that no traffic passes for none.
        let before = (canary * total + sum - 1).max(0) / sum.max(1);
        self.shift.from(i32::try_from(before).unwrap_or(self.total))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_moves_toward_its_aim_as_far_as_the_pods_allow_and_never_away() {
        let after = |wanted, most, least, before| Shift { wanted, most, least }.from(before).after;
        assert_eq!([after(50, 100, 0, 10), after(50, 25, 0, 10), after(50, 0, 90, 10)], [50, 25, 10]);
        assert_eq!([after(0, 0, 0, 75), after(0, 0, 25, 75), after(0, 100, 90, 75)], [0, 25, 75]);
        assert_eq!(Shift::HOLD.from(30).after, 30);
    }

    #[test]
    fn weights_are_relative() {
        let order = Order {
            services: Sides::default(),
            total: 100,
            shift: Shift::HOLD,
            managed: &[],
            guests: &Guests::default(),
        };
        for (canary, stable, others, before) in
            [(1, 1, 0, 50), (0, 0, 0, 0), (1, 999, 0, 1), (20, 70, 10, 20), (95, 0, 10, 95), (i64::MAX, -1, 0, 100)]
        {
            assert_eq!(order.share(canary, stable, others).before, before, "{canary} {stable} {others}");
        }
        let beside_a_guest = [(50, 45), (95, 0), (98, 0), (100, 0)];
        assert_eq!(beside_a_guest.map(|(canary, stable)| order.without_guests(canary, stable, 5)), [50, 5, 2, 0]);
    }
}
