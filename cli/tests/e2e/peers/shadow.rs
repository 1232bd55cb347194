//! Shadow mode beside Argo Rollouts' controller.

use serde_json::json;

use super::start_argo;
use crate::support::*;

#[test]
#[ignore = "needs Argo Rollouts' controller"]
fn a_storm_shows_no_difference_and_five_planted_ones_show() {
    let (argo, shadow) = (start_argo("storm", 1), start_shadow("storm", "20s"));
    let fleet = Fleet::deploy("storm", 200, 20, |number| number % 5);
    fleet.update();
    fleet.wait_until_ended();
    std::thread::sleep(std::time::Duration::from_secs(20));
    assert_eq!(reported_differences(&shadow), [""; 0]);

    let [held, invalid, lingering, unsupported, misjudged] =
        ["held", "invalid", "lingering", "unsupported", "misjudged"].map(|name| App::served_by(&argo, name));
    held.deploy_and_pause(4, pausing_at(&[25]));
    held.edit(json!({"paused": true, "replicas": 8}));

    invalid.add_templates();
    invalid.deploy(2, json!({"steps": [{"analysis": analysis("success-rate")}]}));
    invalid.delete("AnalysisTemplate", "success-rate");
    invalid.scale(3);

    lingering.add_services(&["active", "preview"]);
    lingering.add(blue_green(1, json!({"scaleDownDelaySeconds": 0})));
    lingering.wait_for_phase("Healthy");
    lingering.set_image("v2");

    unsupported.add(template("wavefront", json!({"name": "m", "provider": {"wavefront": {"query": "up"}}})));
    unsupported.deploy(1, json!({"steps": [{"analysis": analysis("wavefront")}]}));

    misjudged.add(misjudged_run());

    let planted = [
        (&held, "from 3 to 6"),
        (&invalid, "from 2 to 3"),
        (&lingering, "from 1 to 0"),
        (&unsupported, "does not support provider wavefront"),
        (&misjudged, "Failed, not Successful"),
    ];
    for (app, words) in planted {
        // After a storm it allows for Argo Rollouts' slowness, for five minutes at most.
        for _ in 0..300 {
            if reported_differences(&shadow).iter().all(|line| !line.contains(&app.name)) {
                std::thread::sleep(std::time::Duration::from_secs(1));
            }
        }
        let is_it = |line: &String| line.contains(&app.name) && line.contains(words);
        eventually(&format!("{} is reported", app.name), || {
            reported_differences(&shadow).into_iter().find(is_it).ok_or_else(|| shadow.log())
        });
    }
    println!("{:#?}", reported_differences(&shadow));
    assert_eq!(reported_differences(&shadow).len(), planted.len());
    assert_only_reads(&shadow);
}
