//! `--aws-verify-target-group`, against a mock of the Elastic Load Balancing API made from its reference.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use axum::{Form, Router};
use serde_json::{Value, json};

use super::setups::{self, Setup};
use crate::support::*;

const ARN: &str = "arn:aws:elasticloadbalancing:eu-west-1:123456789012";
const SECRET: &str = "wJalrXUtnFEMI-secret";

#[derive(Default)]
struct Balancer {
    namespace: String,
    weight: u32,
    targets: Vec<&'static str>,
    refuses: bool,
}

fn members(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("<member>{item}</member>")).collect()
}

impl Balancer {
    fn answer(&self, action: &str) -> (StatusCode, String) {
        if self.refuses {
            return (
                StatusCode::FORBIDDEN,
                "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>".into(),
            );
        }
        let group = |(name, weight)| {
            format!("<TargetGroupArn>{ARN}:targetgroup/{name}/1</TargetGroupArn><Weight>{weight}</Weight>")
        };
        let tags = |name| {
            let tag = format!("<Key>ingress.k8s.aws/resource</Key><Value>{}/web-{name}:80</Value>", self.namespace);
            format!("<ResourceArn>{ARN}:targetgroup/{name}/1</ResourceArn><Tags>{}</Tags>", members([tag]))
        };
        // The Ingress's status has this DNSName in lower case.
        let balancer = |name| {
            format!(
                "<LoadBalancerArn>{ARN}:loadbalancer/app/{name}/2</LoadBalancerArn><DNSName>{name}.Example</DNSName>"
            )
        };
        let (list, items) = match action {
            "DescribeLoadBalancers" => ("LoadBalancers", members(["other", "front"].map(balancer))),
            "DescribeListeners" => {
                ("Listeners", members([format!("<ListenerArn>{ARN}:listener/app/front/2/3</ListenerArn>")]))
            }
            "DescribeRules" => {
                let groups = members([("canary", self.weight), ("stable", 100 - self.weight)].map(group));
                let action =
                    format!("<Type>forward</Type><ForwardConfig><TargetGroups>{groups}</TargetGroups></ForwardConfig>");
                ("Rules", members([format!("<Actions>{}</Actions>", members([action]))]))
            }
            "DescribeTags" => ("TagDescriptions", members(["canary", "stable"].map(tags))),
            _ => (
                "TargetHealthDescriptions",
                members(self.targets.iter().map(|ip| format!("<Target><Id>{ip}</Id></Target>"))),
            ),
        };
        (
            StatusCode::OK,
            format!("<{action}Response><{action}Result><{list}>{items}</{list}></{action}Result></{action}Response>"),
        )
    }
}

#[test]
fn steps_wait_for_the_load_balancers_weights_and_old_pods_for_its_targets() {
    let balancer = Arc::new(Mutex::new(Balancer::default()));
    let shared = balancer.clone();
    let mock = Mock::serve(Router::new().fallback(
        async move |headers: HeaderMap, Form(form): Form<HashMap<String, String>>| {
            assert!(headers["authorization"].to_str().unwrap().starts_with("AWS4-HMAC-SHA256 Credential=AKID/"));
            shared.lock().unwrap().answer(&form["Action"])
        },
    ));
    Rights::of_chart("aws", "--set controller.awsVerifyTargetGroup=true").grant("aws");
    let mut command = controller_command("aws", "--instance-id aws --aws-verify-target-group");
    command.envs([("AWS_ACCESS_KEY_ID", "AKID"), ("AWS_SECRET_ACCESS_KEY", SECRET), ("AWS_REGION", "eu-west-1")]);
    command.envs([("AWS_ENDPOINT_URL", &*mock.address), ("AWS_EC2_METADATA_DISABLED", "true")]);
    let controller = Controller::start("aws", Some("aws"), command);
    let (app, setup) = (App::served_by(&controller, "aws"), Setup { managed: Vec::new(), ..setups::alb() });
    let set = |edit: &dyn Fn(&mut Balancer)| edit(&mut balancer.lock().unwrap());
    let wait_for_doubt = |doubt: &str| app.wait_for_status(doubt, |status| text(&status["message"]).contains(doubt));
    set(&|it| it.namespace.clone_from(&app.name));
    setup.add_objects(&app);
    app.patch_status("Ingress", "web", json!({"loadBalancer": {"ingress": [{"hostname": "front.example"}]}}));
    let binding = json!({"serviceRef": {"name": "stable", "port": 80}, "targetType": "ip", "targetGroupARN": format!("{ARN}:targetgroup/stable/1")});
    app.apply_json(&object("TargetGroupBinding", "stable", binding));
    let subsets = json!([{"addresses": [{"ip": "10.0.0.1"}, {"ip": "10.0.0.2"}], "ports": [{"port": 80}]}]);
    app.apply_json(&object_with("Endpoints", "stable", json!({"subsets": subsets})));
    app.add(merged(setup.rollout(), json!({"metadata": {"annotations": {"serin.dev/verify-weights": "true"}}})));
    app.edit(json!({"strategy": {"canary": {"scaleDownDelaySeconds": 0}}}));
    app.wait_for_phase("Healthy");

    app.set_image("v2");
    assert_eq!(wait_for_doubt("still has weight 0")["currentStepIndex"], 0);
    set(&|it| it.refuses = true);
    wait_for_doubt("AWS answers AccessDenied");
    set(&|it| (it.refuses, it.weight) = (false, 25));
    let status = app.wait_for_pause_at(1);
    let alb = &status["albs"][0];
    let names: [&Value; 3] =
        [&alb["loadBalancer"]["fullName"], &alb["canaryTargetGroup"]["fullName"], &alb["stableTargetGroup"]["name"]];
    assert_eq!((names.map(text), alb), (["app/front/2", "targetgroup/canary/1", "stable"], &status["alb"]));

    app.order("promote --full");
    app.wait_for_status("is promoted", |status| status["stableRS"] == status["currentPodHash"]);
    set(&|it| (it.weight, it.targets) = (0, vec!["10.0.0.1"]));
    wait_for_doubt("not every pod of Service stable is a target");
    assert_eq!(app.sizes(), "v1=4 v2=4");
    set(&|it| it.targets.push("10.0.0.2"));
    app.wait_for_sizes("v2=4");
    assert!(!controller.log().contains(SECRET) && controller.audit().iter().all(|entry| entry.code != 403));
}
