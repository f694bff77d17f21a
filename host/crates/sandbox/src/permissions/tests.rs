use super::*;

fn with_hosts(asked: &[&str], granted: &[&str]) -> Permissions {
    let [hosts, granted] =
        [asked, granted].map(|hosts| hosts.iter().map(|it| it.parse().unwrap()).collect());
    Permissions::new(
        Needs { hosts, ..Needs::default() },
        Grants { hosts: granted, ..Grants::default() },
    )
}

#[test]
fn a_host_must_be_declared_and_granted() {
    for (asked, granted, name, port, expected) in [
        ("*", "api.example", "API.example.", 443, Ok(())),
        ("*", "api.example", "xapi.example", 443, Err(true)),
        ("*", "*.example", "a.b.example", 80, Ok(())),
        ("*", "*.example", "example", 80, Err(true)),
        ("*", "*.example", "notexample", 80, Err(true)),
        ("*", "api.example:8443", "api.example", 443, Err(true)),
        ("*", "localhost:81", "127.0.0.1", 81, Ok(())),
        ("*", "::1", "[0:0::1]", 81, Ok(())),
        ("api.example", "*", "other.example", 443, Err(false)),
    ] {
        assert_eq!(
            with_hosts(&[asked], &[granted]).check_host(name, port).map_err(|it| it.declared),
            expected,
            "{granted} {name}"
        );
    }
    for malformed in
        ["", "https://a.example", "a.example/x", "a*.example", "a.example:x", "u@a.example"]
    {
        assert!(malformed.parse::<HostPattern>().is_err(), "{malformed}");
    }
}

#[test]
fn an_address_that_is_not_public_must_be_named() {
    let allows = |granted: &str, ip: &str| {
        with_hosts(&["*"], &[granted])
            .check_address(SocketAddr::new(ip.parse().unwrap(), 80))
            .is_ok()
    };
    let private = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255 \
                   :: ::1 ::ffff:10.0.0.1 fe80::1 fd00::1 ff02::1 64:ff9b::a00:1 2002:a00:1:: 2001::1";
    for ip in private.split(' ') {
        assert!(!allows("*", ip) && !allows("intranet.example", ip) && allows(ip, ip), "{ip}");
    }
    assert!(
        ["8.8.8.8", "172.32.0.1", "2606:4700::1", "64:ff9b::808:808"]
            .iter()
            .all(|ip| allows("*", ip))
    );
    assert!(allows("localhost", "::1") && allows("localhost:80", "127.0.0.2"));
    assert!(
        !allows("localhost", "10.0.0.1")
            && !allows("localhost:81", "127.0.0.1")
            && !allows("10.0.0.1", "10.0.0.2")
    );
}

#[test]
fn a_credential_goes_to_its_own_host_and_in_the_clear_only_on_loopback() {
    for (host, name, is_secure, expected) in [
        ("api.example", "api.example", true, 1),
        ("api.example", "api.example", false, 0),
        ("api.example", "sub.api.example", true, 0),
        ("api.example:1", "api.example", true, 0),
        ("localhost", "localhost", false, 1),
        ("localhost", "127.0.0.1", false, 0),
    ] {
        let credentials =
            vec![Credential::new(host.parse().unwrap(), "Authorization", "secret").unwrap()];
        let permissions =
            Permissions::new(Needs::default(), Grants { credentials, ..Grants::default() });
        assert_eq!(
            permissions.credentials_for(name, 443, is_secure).count(),
            expected,
            "{host} {name}"
        );
    }
}

#[test]
fn a_plugin_sees_only_the_part_of_a_grant_that_it_asked_for() {
    let root = tempfile::tempdir().unwrap();
    let (outer, inner) = (root.path(), root.path().join("inner"));
    std::fs::create_dir(&inner).unwrap();
    let needs = Needs { read: vec![inner.clone()], ..Needs::default() };
    let permissions = Permissions::new(
        needs,
        Grants { write: vec![Folder::at(outer).unwrap()], ..Grants::default() },
    );
    let check = |path: &str, write| permissions.check_path(&outer.join(path), write).is_ok();

    assert_eq!(
        [
            check("inner/a", false),
            check("inner/a", true),
            check("a", false),
            check("inner/../a", false)
        ],
        [true, false, false, false]
    );
}
