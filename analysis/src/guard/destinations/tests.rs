use super::*;

/// With `answers` in place of the resolver's. Nothing is sent.
fn verdict(list: &str, url: &str, answers: &str) -> Result<usize, String> {
    let list: Destinations = list.split_whitespace().map(|entry| entry.parse().unwrap()).collect();
    check_url(&list, url, answers)
}

fn check_url(destinations: &Destinations, url: &str, answers: &str) -> Result<usize, String> {
    let answers = answers.split_whitespace().map(|address| SocketAddr::new(address.parse().unwrap(), 0));
    destinations.reach(&url.parse().unwrap())?.sift("name", answers).map(|allowed| allowed.len())
}

/// For a pod whose interface has `10.1.0.7` and `fd12::7`.
fn build_protected(list: &str) -> Destinations {
    let pod = ["10.1.0.7", "fd12::7"].into_iter().map(|address| address.parse().unwrap()).collect();
    list.split_whitespace().map(|entry| entry.parse().unwrap()).collect::<Destinations>().with_protected_pod(Some(pod))
}

#[test]
fn link_local_addresses_are_refused_in_every_spelling_and_under_any_list() {
    for list in ["", "0.0.0.0/0 ::/0 metadata.test"] {
        for host in
            ["169.254.1.1", "0xa9fe0101", "2851995905", "[fe80::1]", "[::ffff:169.254.1.1]", "[64:ff9b::a9fe:101]"]
        {
            assert!(verdict(list, &format!("http://{host}/"), "").unwrap_err().contains("link-local"), "{host}");
        }
        assert!(verdict(list, "http://metadata.test/", "169.254.1.1").unwrap_err().contains("link-local"));
        assert_eq!(verdict(list, "http://metadata.test/", "169.254.1.1 10.0.0.1"), Ok(1));
    }
}

#[test]
fn a_list_allows_its_names_and_whatever_resolves_into_its_networks() {
    let list = "Prometheus.monitoring:9090 *.example.com 10.1.0.0/16:80 [fd12::1]:443 fd34::/16";
    for (url, answers, is_allowed) in [
        ("http://prometheus.monitoring.:9090", "10.9.9.9", true),
        ("http://prometheus.monitoring:9091", "10.9.9.9", false),
        ("http://prometheus.monitoring:9090@evil.test:9090", "10.9.9.9", false),
        ("https://api.example.com", "192.0.2.1", true),
        ("https://api.example.com", "127.0.0.1", false),
        ("https://example.com", "192.0.2.1", false),
        ("https://notexample.com", "192.0.2.1", false),
        ("http://anything.test", "10.1.2.3", true),
        ("http://anything.test", "10.2.2.3", false),
        ("http://anything.test:81", "10.1.2.3", false),
        ("http://10.1.2.3", "", true),
        ("http://[::ffff:10.1.2.3]", "", true),
        ("http://0.0.0.0", "", false),
        ("https://[fd12::1]", "", true),
        ("http://[fd12::1]", "", false),
        ("http://[fd34::7]:1", "", true),
    ] {
        assert_eq!(verdict(list, url, answers).is_ok(), is_allowed, "{url} at {answers}");
    }
    assert_eq!(verdict("", "http://localhost", "127.0.0.1"), Ok(1));
}

#[test]
fn an_entry_that_could_be_misread_is_refused() {
    for entry in ["", "*", "a.*.com", "http://a", "a/b", "a:http", "10.0.0.0/33", "10.1"] {
        assert!(entry.parse::<Destination>().is_err(), "{entry}");
    }
}

#[test]
fn with_a_list_the_header_host_names_the_same_host_or_a_listed_one() {
    let url = "http://ingress.test/".parse().unwrap();
    let list: Destinations = ["ingress.test", "*.shop.test"].into_iter().map(|entry| entry.parse().unwrap()).collect();
    let headers = ["ingress.test:80", "a.shop.test", "admin.test", "a.shop.test/@admin.test", ""];
    assert_eq!(headers.map(|header| list.check_host_header(&url, header).is_ok()), [true, true, false, false, false]);
    assert_eq!(Destinations::default().check_host_header(&url, "admin.test"), Ok(()));
}

#[test]
fn metadata_services_outside_link_local_are_refused_under_any_list() {
    let addresses = "100.100.100.200 168.63.129.16 192.0.0.192 [::ffff:100.100.100.200] [fd00:ec2::254] [fd00:ec2::23] \
                     [fd20:ce::254] [fd00:c1::a9fe:a9fe] [fd00:42::42]";
    for list in ["", "0.0.0.0/0 ::/0 metadata.google.internal"] {
        for host in addresses.split_whitespace().chain(["Metadata.Google.Internal.", "metadata.goog"]) {
            assert!(verdict(list, &format!("http://{host}/"), "").unwrap_err().contains("cloud metadata"), "{host}");
        }
        assert!(verdict(list, "http://name.test/", "100.100.100.200").unwrap_err().contains("cloud metadata"));
        assert_eq!(verdict(list, "http://name.test/", "100.100.100.201"), Ok(1));
    }
}

#[test]
fn only_arbitrary_requests_are_kept_out_of_the_own_pod() {
    let literals = "127.0.0.1 127.9.9.9 2130706433 0.0.0.0 0 [::] [::1] [::ffff:127.0.0.1] [::ffff:0.0.0.0] \
                    [64:ff9b::7f00:1] 10.1.0.7 [::ffff:10.1.0.7] [fd12::7]";
    let names =
        [("localhost", "127.0.0.1"), ("a.LOCALHOST.", "::1"), ("name.test", "127.0.0.1"), ("name.test", "10.1.0.7")];
    for list in ["", "0.0.0.0/0 ::/0"] {
        let (protected, arbitrary) = (build_protected(list), build_protected(list).for_arbitrary_requests());
        let unprotected = build_protected(list).with_protected_pod(None).for_arbitrary_requests();
        for (host, answers) in literals.split_whitespace().map(|host| (host, "")).chain(names) {
            let url = format!("http://{host}:8090/");
            assert!(check_url(&arbitrary, &url, answers).unwrap_err().contains("--allow-loopback"), "{list}: {host}");
            assert!(check_url(&protected, &url, answers).is_ok() && check_url(&unprotected, &url, answers).is_ok());
        }
        assert_eq!(check_url(&arbitrary, "http://name.test/", "10.1.0.7 10.1.0.8 127.0.0.1"), Ok(1));
    }
}

#[test]
fn an_explicit_entry_allows_an_address_of_the_own_pod() {
    for (list, url, answers, is_allowed) in [
        ("localhost:9000", "http://localhost:9000", "127.0.0.1", true),
        ("localhost:9000", "http://localhost:8090", "127.0.0.1", false),
        ("127.0.0.1:9000", "http://localhost:9000", "127.0.0.1", true),
        ("127.0.0.0/8", "http://127.0.0.2", "", true),
        ("10.1.0.7", "http://10.1.0.7", "", true),
        ("10.1.0.0/16", "http://10.1.0.7", "", false),
        ("*.test", "http://name.test", "10.1.0.7", false),
    ] {
        let arbitrary = build_protected(list).for_arbitrary_requests();
        assert_eq!(check_url(&arbitrary, url, answers).is_ok(), is_allowed, "{list}: {url}");
    }
}

#[tokio::test]
async fn a_name_is_resolved_and_checked_before_it_goes_to_a_proxy() {
    let reach = build_protected("").for_arbitrary_requests().reach(&"http://name.test".parse().unwrap()).unwrap();
    assert!(reach.check_all("localhost").await.unwrap_err().to_string().contains("own pod"));
    // The resolver parses a literal address without a query.
    assert!(Reach::Anywhere.check_all("169.254.1.1").await.unwrap_err().to_string().contains("link-local"));
    assert!(reach.check_all("10.1.0.8").await.is_ok());
}
