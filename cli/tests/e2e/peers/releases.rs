//! The releases of `rollouts::releases` under Argo Rollouts' controller.

use std::time::Duration;

use super::start_argo;
use crate::rollouts::releases::{read_documented_results, start_releases};

#[test]
#[ignore = "needs Argo Rollouts' controller"]
fn argos_results_are_as_documented() {
    let argo = start_argo("releases", 2);
    let read_results = start_releases(&argo, false);
    // That a release is stuck shows only with time.
    std::thread::sleep(Duration::from_secs(240));
    assert_eq!(read_results(), read_documented_results(1));
}
