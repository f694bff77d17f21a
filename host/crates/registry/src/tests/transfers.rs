use std::sync::Mutex;

use super::*;

#[tokio::test]
async fn a_download_follows_redirects_reports_progress_and_keeps_to_its_pin() {
    let server = Server::start();
    server.on("/a", Reply::status(302).with("location", "b"));
    server.on("/b", Reply::ok(COMPONENT).with("content-length", "8"));
    let told = Mutex::new(Vec::new());
    let progress: Progress = &|done, total| told.lock().unwrap().push((done, total));

    let (pin, bytes) = get(&server.url("/a"), Fetch { progress, ..PLAIN }).await.unwrap();
    assert_eq!((pin, &*bytes), (Pin { digest: Digest::of(COMPONENT), manifest: None }, COMPONENT));
    assert_eq!(told.lock().unwrap().last(), Some(&(8, Some(8))));

    server.on("/b", Reply::ok("other"));
    let pinned = Fetch { pinned: Some(pin), ..PLAIN };
    assert_fails(get(&server.url("/a"), pinned).await, "not the expected");
}

#[tokio::test]
async fn each_fault_of_a_download_has_its_own_error() {
    let server = Server::start();
    let complaint = br#"{"errors": [{"message": "slow\u001b down"}]}"#.to_vec();
    for (reply, words, may_pass) in [
        (Reply::status(404), "was not found", false),
        (Reply::status(403), "403 Forbidden", false),
        (Reply::status(503), "try again later", true),
        (Reply { body: complaint, ..Reply::status(429) }, "(slow down)", true),
        (Reply::ok("abc").with("content-length", "9"), "cut off after 3 bytes", true),
        (Reply::ok("").with("content-length", "99"), "larger than the limit of 10 B", false),
        (Reply::ok([0; 11]), "larger than the limit of 10 B", false),
        (Reply { hangs: true, ..Reply::ok("abc") }, "stalled", true),
        (Reply::status(302).with("location", "/a"), "redirects without end", false),
        (
            Reply::status(302).with("location", &server.url("/a").replace("http", "ftp")),
            "not HTTPS",
            false,
        ),
        (Reply::default(), "cannot reach", true),
    ] {
        server.on("/a", reply);
        let outcome = get(&server.url("/a?token=hunter2"), Fetch { max_bytes: 10, ..PLAIN }).await;
        let error = assert_fails(outcome, words);
        assert_eq!(error.may_pass(), may_pass, "{error}");
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_written_is_reported() {
    let server = Server::start();
    server.on("/a", Reply::ok(COMPONENT));
    let read_only = File::open(tempfile::NamedTempFile::new().unwrap()).unwrap();
    assert_fails(fetch(&server.url("/a").parse().unwrap(), PLAIN, read_only).await, "cannot store");
}

#[tokio::test]
async fn a_pin_outlasts_its_tag() {
    let server = Server::start();
    server.push(COMPONENT);
    let (pin, _) = get(&server.reference(), PLAIN).await.unwrap();
    let moved = server.push(b"newer");

    let now = peek(&server.reference().parse().unwrap()).await.unwrap();
    assert_eq!(now, Some(Pin { digest: Digest::of(b"newer"), manifest: Some(moved) }));
    let pinned = Fetch { pinned: Some(pin), ..PLAIN };
    assert_eq!(get(&server.reference(), pinned).await.unwrap(), (pin, COMPONENT.to_vec()));

    assert_fails(get(&format!("{}@{moved}", server.reference()), pinned).await, "not the expected");
    let mixed = Fetch { pinned: Some(Pin { manifest: Some(moved), ..pin }), ..PLAIN };
    assert_fails(get(&server.reference(), mixed).await, "not the expected");
}

#[tokio::test]
async fn what_a_registry_sends_is_checked() {
    let server = Server::start();
    let digest = server.push(COMPONENT);
    let blob = format!("/v2/demo/blobs/{}", Digest::of(COMPONENT));
    let manifest = format!("/v2/demo/manifests/{digest}");
    for (path, reply, words) in [
        (&blob, Reply::ok("12345678"), "not the expected"),
        (&blob, Reply::ok("123"), "cut off after 3 bytes"),
        (&manifest, Reply::ok("{}"), "not the expected"),
        (&manifest, Reply::ok(vec![b' '; 5 << 20]), "the manifest of"),
    ] {
        server.on(path, reply);
        assert_fails(get(&format!("{}@{digest}", server.reference()), PLAIN).await, words);
    }
    assert_fails(get(&server.reference(), Fetch { max_bytes: 7, ..PLAIN }).await, "limit of 7 B");
    server.on("/v2/demo/manifests/1", Reply::ok("<html>"));
    assert_fails(get(&server.reference(), PLAIN).await, "not an OCI manifest");
}

#[tokio::test]
async fn only_an_artifact_with_one_wasm_layer_is_taken() {
    let server = Server::start();
    let wasm = server.layer(WASM_TYPE, COMPONENT);
    let older = server.layer("application/vnd.wasm.content.layer.v1+wasm", COMPONENT);
    let policy = server.layer("application/yaml", b"{}");
    for layers in [json!([policy, wasm]), json!([older])] {
        server.manifest("1", json!({ "layers": layers }));
        assert_eq!(get(&server.reference(), PLAIN).await.unwrap().1, COMPONENT);
    }
    let config = server.layer("application/vnd.oci.image.config.v1+json", b"{}");
    let tar = server.layer("application/vnd.oci.image.layer.v1.tar", b"");
    for (manifest, words) in [
        (json!({ "config": config, "layers": [tar] }), "is a container image"),
        (json!({ "manifests": [] }), "is an index"),
        (json!({ "layers": [wasm, older] }), "several Wasm files"),
        (json!({ "layers": [policy] }), "another kind"),
    ] {
        server.manifest("1", manifest);
        assert_fails(get(&server.reference(), PLAIN).await, words);
    }
}

fn artifact(component: &[u8]) -> Artifact {
    Artifact { component: component.to_vec(), name: "../demo".into(), version: "1.0.0".into() }
}

#[test]
fn the_config_lists_what_the_outer_component_imports() {
    let importing = |name| [COMPONENT, &[10, 6, 1, 0, 1, name, 1, 0]].concat();
    let nested = [importing(b'a'), vec![4, 16], importing(b'b')].concat();
    let layout = artifact(&nested).lay_out().unwrap();
    let config: Value = serde_json::from_slice(&layout.config.bytes).unwrap();
    assert_eq!(config["component"], json!({ "exports": [], "imports": ["a"] }));
    assert_eq!(config["layerDigests"], json!([Digest::of(&nested)]));
    let manifest: Value = serde_json::from_slice(&layout.manifest.bytes).unwrap();
    assert_eq!(manifest["layers"][0]["annotations"][manifest::TITLE], "---demo.wasm");

    for bad in [&b"\0asm\x01\0\0\0"[..], b"text", &nested[..20]] {
        assert_fails(artifact(bad).lay_out().map(drop), "not a WebAssembly component");
    }
}

#[tokio::test]
async fn a_failed_upload_leaves_the_tag_alone() {
    let server = Server::start();
    let remote = server.reference().parse().unwrap();
    server.on("/v2/demo/blobs/uploads/", Reply::status(202).with("location", "/up?state=1"));
    server.in_turn("/up", [Reply::status(201), Reply::status(507), Reply::status(201)]);
    server.on("/v2/demo/manifests/1", Reply::status(201));

    assert_fails(publish(&remote, artifact(COMPONENT), PLAIN.progress).await, "507");
    assert!(!server.saw(["/manifests/"]));

    publish(&remote, artifact(COMPONENT), PLAIN.progress).await.unwrap();
    assert!(server.saw(["PUT /up?state=1&digest=sha256", &Digest::of(COMPONENT).hex(), "\0asm"]));
    assert!(server.saw(["PUT /v2/demo/manifests/1", MANIFEST_TYPE]));
}
