//! `kill -9` at random moments of many simultaneous updates.

use std::thread::sleep;
use std::time::Duration;

use crate::support::*;

/// Lives grow longer until they leave time for some work, so the updates end long before this.
const MOST_KILLS: u64 = 300;

#[test]
fn updates_end_as_they_would_have_without_the_kills() {
    with_a_lab_of_its_own(|| {
        let mut controller = Controller::dedicated("crashes", "");
        let fleet = Fleet::deploy("crashes", sized(20, 50), 5, |_| 2);

        controller.kill();
        fleet.update();
        let mut random = fastrand::Rng::with_seed(9);
        let mut kills = 0;
        while fleet.unfinished() > 0 {
            controller.restart();
            // Now and then it dies while it is still listing.
            if random.u8(..5) > 0 {
                controller.wait_until_ready();
            }
            // On a busy machine, a new process takes seconds to come to its first write.
            sleep(Duration::from_millis(random.u64(..700 + 50 * kills)));
            controller.kill();
            kills += 1;
            assert!(kills < MOST_KILLS, "{} updates never end", fleet.unfinished());
        }
        assert!(kills >= 5, "only {kills} kills fell within the updates");
        controller.restart();
        fleet.assert_right_outcomes();
        println!("the updates ended rightly through {kills} kills");
    });
}
