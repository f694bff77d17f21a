use super::*;

#[test]
fn a_reference_names_its_registry_repository_and_tag() {
    let digest = Digest::of(b"");
    for (text, api, name, tag, login) in [
        ("oci://a.test/b/c-d:v1.0", "https://a.test/v2/", "b/c-d", "v1.0", "a.test"),
        ("oci://[::1]:5000/b", "https://[::1]:5000/v2/", "b", "latest", "[::1]:5000"),
        (&format!("oci://a.test/b:1@{digest}"), "https://a.test/v2/", "b", "1", "a.test"),
        (
            "oci://docker.io/b",
            "https://registry-1.docker.io/v2/",
            "library/b",
            "latest",
            "https://index.docker.io/v1/",
        ),
    ] {
        let remote: Remote = text.parse().unwrap();
        let Place::Oci(it) = remote.place() else { panic!("{text}") };
        assert_eq!(
            (it.api.as_str(), &*it.name, &*it.tag, it.login_name()),
            (api, name, tag, login)
        );
        assert_eq!(it.digest, text.contains('@').then_some(digest));
        assert_eq!(remote.to_string(), text);
    }
}

#[test]
fn a_bad_source_is_refused_without_being_quoted() {
    for (text, words) in [
        ("plugin.wasm", "not a remote source"),
        ("ftp://a.test/b", "not a remote source"),
        ("http://a.test/b", "plain HTTP"),
        ("http://localhost.a.test/b", "plain HTTP"),
        ("https://me:hunter2@a.test/b", "may not hold a login"),
        ("oci://me:hunter2@a.test/b", "may not hold a login"),
        ("oci://a.test", "not an OCI reference"),
        ("oci:///b", "not an OCI reference"),
        ("oci://a.test?/b", "not an OCI reference"),
        ("oci://a.test/B", "not a repository's name"),
        ("oci://a.test/b/../c", "not a repository's name"),
        ("oci://a.test/b:", "not a tag"),
        ("oci://a.test/b:..", "not a tag"),
        ("oci://a.test/b@sha256:12", "not a digest"),
    ] {
        assert!(!assert_fails(text.parse::<Remote>(), words).to_string().contains("hunter2"));
    }
}

#[test]
fn nothing_leads_to_plain_http_but_plain_http_on_this_machine() {
    for (from, to, is_allowed) in [
        ("https://a.test", "https://b.test", true),
        ("http://localhost", "https://b.test", true),
        ("http://localhost", "http://127.0.0.1:8", true),
        ("https://a.test", "http://a.test", false),
        ("https://a.test", "http://localhost", false),
        ("https://localhost", "http://localhost", false),
        ("http://localhost", "http://a.test", false),
        ("http://localhost", "file:///a", false),
    ] {
        assert_eq!(
            http::may_lead(&from.parse().unwrap(), &to.parse().unwrap()),
            is_allowed,
            "{to}"
        );
    }
}

#[test]
fn a_digest_is_sha256_in_text() {
    let text = json!("sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_eq!(json!(Digest::of(b"abc")), text);
    assert_eq!(serde_json::from_value::<Digest>(text).unwrap(), Digest::of(b"abc"));
}
