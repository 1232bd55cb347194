use serde_json::{Value, json};

use super::*;

/// Applies each verdict, as the controller does, with polls 15 s apart.
struct Loop {
    spec: ScaledObjectSpec,
    scaler: Scaler,
    switches: Switches,
    failures: Vec<i32>,
    count: i32,
    seconds: u64,
}

impl Loop {
    fn new(count: i32, mut spec: Value) -> Self {
        spec["triggers"] = spec.get("triggers").cloned().unwrap_or(json!([{"type": "prometheus"}]));
        let spec = serde_json::from_value(spec).unwrap();
        Self { spec, scaler: Scaler::default(), switches: Switches::default(), failures: Vec::new(), count, seconds: 0 }
    }

    fn with_behavior(count: i32, behavior: Value) -> Self {
        Self::new(count, json!({"advanced": {"horizontalPodAutoscalerConfig": {"behavior": behavior}}}))
    }

    /// A negative value is a failure.
    fn poll(&mut self, values: &[f64]) -> Verdict {
        let goal = Goal { target: 1.0, activation: 0.0 };
        let read = |value: &f64| if *value < 0.0 { Err(String::new()) } else { Ok(Reading::of("", *value, goal)) };
        let round = Round::new(values.iter().map(read).collect(), &self.failures, self.spec.fallback.as_ref());
        let (uptime, created, count) = (Duration::from_secs(self.seconds), Timestamp::UNIX_EPOCH, self.count);
        let facts = Facts { count, ready: count, switches: self.switches, created, now: created + uptime, uptime };
        let verdict = self.scaler.judge(&self.spec, &round, facts);
        self.scaler.changed(&verdict, uptime);
        (self.count, self.failures, self.seconds) = (verdict.to, round.failures, self.seconds + 15);
        verdict
    }

    fn counts(&mut self, value: f64, polls: usize) -> Vec<i32> {
        (0..polls).map(|_| self.poll(&[value]).to).collect()
    }
}

#[test]
fn growth_is_limited_as_a_horizontal_pod_autoscalers_is() {
    assert_eq!(Loop::new(1, json!({})).counts(20.0, 5), [4, 8, 16, 20, 20]);
    assert_eq!(Loop::with_behavior(1, json!({})).counts(20.0, 4), [5, 10, 20, 20]);
    assert_eq!(Loop::new(0, json!({})).counts(20.0, 3), [1, 4, 8]);
    let slow = json!({"scaleUp": {"stabilizationWindowSeconds": 30, "policies": [{"type": "Pods", "value": 2, "periodSeconds": 30}]}});
    assert_eq!(Loop::with_behavior(1, slow).counts(20.0, 7), [1, 1, 3, 3, 5, 5, 7]);
    assert_eq!(Loop::with_behavior(10, json!({"scaleUp": {"tolerance": "0.01"}})).counts(10.5, 1), [11]);
}

#[test]
fn the_count_falls_after_five_minutes_and_to_zero_after_the_cooldown() {
    let counts = Loop::new(10, json!({})).counts(2.0, 21);
    assert_eq!(counts[19..], [10, 2]);
    let mut cooling = Loop::new(3, json!({"cooldownPeriod": 40}));
    cooling.poll(&[3.0]);
    assert_eq!(
        [(); 3].map(|()| cooling.poll(&[0.0])).map(|it| (it.to, it.activity))[1..],
        [(3, Activity::CoolingDown), (0, Activity::Inactive)]
    );
    assert_eq!(Loop::new(3, json!({})).counts(0.0, 1), [0]);
    assert_eq!(Loop::new(3, json!({"initialCooldownPeriod": 20})).counts(0.0, 3), [3, 3, 0]);
}

#[test]
fn the_idle_count_stays_below_the_minimum() {
    let mut idle = Loop::new(5, json!({"idleReplicaCount": 1, "minReplicaCount": 3}));
    assert_eq!(idle.counts(0.0, 30), [1; 30]);
    assert_eq!(idle.counts(1.0, 2), [3, 3]);
    assert_eq!(Loop::new(0, json!({"minReplicaCount": 2})).counts(0.0, 2), [2, 2]);
}

#[test]
fn a_failure_holds_the_count_until_the_fallback() {
    for (behavior, count, expected) in [
        ("static", 6, [6, 6, 4]),
        ("static", 0, [0, 0, 1]),
        ("currentReplicas", 6, [6, 6, 6]),
        ("currentReplicasIfHigher", 2, [2, 2, 4]),
        ("currentReplicasIfLower", 2, [2, 2, 2]),
    ] {
        let at_once = json!({"behavior": {"scaleDown": {"stabilizationWindowSeconds": 0}}});
        let fallback = json!({"failureThreshold": 2, "replicas": 4, "behavior": behavior});
        let spec = json!({"fallback": fallback, "advanced": {"horizontalPodAutoscalerConfig": at_once}});
        assert_eq!(Loop::new(count, spec).counts(-1.0, 3), expected, "{behavior}");
    }
    assert_eq!(Loop::new(6, json!({})).counts(-1.0, 40), [6; 40]);
    for (behavior, expected) in
        [("static", 0), ("currentReplicasIfLower", 0), ("currentReplicas", 6), ("currentReplicasIfHigher", 6)]
    {
        let fallback = json!({"failureThreshold": 1, "replicas": 0, "behavior": behavior});
        assert_eq!(Loop::new(6, json!({"fallback": fallback})).counts(-1.0, 3), [expected; 3], "{behavior}");
    }

    let mut partly = Loop::new(3, json!({"triggers": [{"type": "cron"}, {"type": "prometheus"}]}));
    assert_eq!(partly.poll(&[5.0, -1.0]).to, 5);
    assert!((0..40).all(|_| partly.poll(&[1.0, -1.0]).to == 5));
}

#[test]
fn a_paused_direction_also_stops_the_step_to_and_from_zero() {
    let held = |count, value, switches| Loop { switches, ..Loop::new(count, json!({})) }.counts(value, 2);
    let (scale_in, scale_out) = (
        Switches { holds_scale_in: true, ..Default::default() },
        Switches { holds_scale_out: true, ..Default::default() },
    );
    assert_eq!([held(3, 0.0, scale_in), held(3, 5.0, scale_in)], [[3, 3], [5, 5]]);
    assert_eq!([held(0, 5.0, scale_out), held(3, 5.0, scale_out), held(3, 0.0, scale_out)], [[0, 0], [3, 3], [0, 0]]);
}

#[test]
fn the_count_is_always_within_its_bounds() {
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..300 {
        let (min, value) = (random.i32(0..4), random.choice([1, 100, i32::MAX]));
        let rules =
            json!({"policies": [{"type": random.choice(["Pods", "Percent"]), "value": value, "periodSeconds": 60}]});
        let config = json!({"behavior": random.bool().then(|| json!({"scaleUp": rules, "scaleDown": rules}))});
        let spec = json!({"minReplicaCount": min, "maxReplicaCount": 9, "advanced": {"horizontalPodAutoscalerConfig": config}});
        let mut scaler = Loop::new(random.choice([0, 5, i32::MAX]).unwrap(), spec);
        for _ in 0..30 {
            let verdict = scaler.poll(&[random.choice([0.0, 0.001, 4.0, 1e300, f64::NAN]).unwrap()]);
            assert!((min..=9).contains(&verdict.to), "{verdict:?} for {:?}", scaler.spec);
        }
    }
}
