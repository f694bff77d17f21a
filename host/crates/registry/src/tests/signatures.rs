use data_encoding::BASE64;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_ASN1_SIGNING as P256, EcdsaKeyPair, KeyPair};

use super::*;

const BUNDLE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
const SIGNS: &str = "https://sigstore.dev/cosign/sign/v1";
const SIMPLY_SIGNS: &str = "cosign container image signature";

struct Signer {
    pair: EcdsaKeyPair,
    public: PublicKey,
}

impl Signer {
    fn new() -> Self {
        let secret = EcdsaKeyPair::generate_pkcs8(&P256, &SystemRandom::new()).unwrap();
        let pair = EcdsaKeyPair::from_pkcs8(&P256, secret.as_ref(), &SystemRandom::new()).unwrap();
        let der = [key::P256_HEADER, pair.public_key().as_ref()].concat();
        let public = PublicKey::from_pem(&pem("PUBLIC KEY", &der)).unwrap();
        assert_eq!(public.fingerprint(), Digest::of(&der));
        Self { pair, public }
    }

    fn required(&self) -> Fetch<'_> {
        Fetch { key: Some(&self.public), ..PLAIN }
    }

    fn sign(&self, message: impl AsRef<[u8]>) -> String {
        BASE64.encode(self.pair.sign(&SystemRandom::new(), message.as_ref()).unwrap().as_ref())
    }

    /// Gives a layer for the `.sig` tag.
    fn payload(&self, server: &Server, kind: &str, manifest: Digest) -> Value {
        let image = json!({ "docker-manifest-digest": manifest });
        let payload = json!({ "critical": { "type": kind, "image": image } }).to_string();
        let mut layer = server.layer("application/json", payload.as_bytes());
        layer["annotations"] = json!({ cosign::SIGNATURE_ANNOTATION: self.sign(&payload) });
        layer
    }

    /// Gives an entry for the list of referrers.
    fn bundle(&self, server: &Server, predicate: &str, manifest: Digest) -> Value {
        let subject = json!([{ "digest": { "sha256": manifest.hex() } }]);
        let text = json!({ "subject": subject, "predicateType": predicate }).to_string();
        let sig =
            self.sign(format!("DSSEv1 28 application/vnd.in-toto+json {} {text}", text.len()));
        let payload = BASE64.encode(text.as_bytes());
        let bundle =
            json!({ "dsseEnvelope": { "payload": payload, "signatures": [{ "sig": sig }] } });
        let layer = server.layer(BUNDLE, bundle.to_string().as_bytes());
        let digest = server.manifest("bundle", json!({ "layers": [layer] }));
        json!({ "mediaType": MANIFEST_TYPE, "digest": digest, "size": 1, "artifactType": BUNDLE })
    }
}

fn pem(label: &str, der: &[u8]) -> String {
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", BASE64.encode(der))
}

#[test]
fn only_a_public_p256_key_is_a_key() {
    for text in ["", &pem("PUBLIC KEY", &[0; 91]), &pem("ENCRYPTED SIGSTORE PRIVATE KEY", b"{}")] {
        assert_fails(PublicKey::from_pem(text), "cosign.pub");
    }
}

#[tokio::test]
async fn one_good_signature_among_bad_ones_suffices_in_either_format() {
    type Make = fn(&Signer, &Server, &str, Digest) -> Value;
    for (make, kind, suffix, list) in [
        (Signer::payload as Make, SIMPLY_SIGNS, ".sig", "layers"),
        (Signer::bundle, SIGNS, "", "manifests"),
    ] {
        let (server, owner) = (Server::start(), Signer::new());
        let digest = server.push(COMPONENT);
        let attach = |entries: &[Value]| {
            server.manifest(&format!("sha256-{}{suffix}", digest.hex()), json!({ list: entries }))
        };
        assert_fails(get(&server.reference(), owner.required()).await, "has no signature");

        let mut entries = vec![
            make(&Signer::new(), &server, kind, digest),
            make(&owner, &server, kind, Digest::of(b"another artifact")),
            make(&owner, &server, "https://spdx.dev/Document", digest),
        ];
        attach(&entries);
        assert_fails(get(&server.reference(), owner.required()).await, "no valid signature");
        assert!(!server.saw([&Digest::of(COMPONENT).hex()]));

        entries.insert(1, make(&owner, &server, kind, digest));
        entries
            .push(json!({ "mediaType": MANIFEST_TYPE, "digest": Digest::of(b"gone"), "size": 1 }));
        attach(&entries);
        assert_eq!(get(&server.reference(), owner.required()).await.unwrap().1, COMPONENT);
    }
}

#[tokio::test]
async fn a_bundle_is_found_on_a_later_page_of_the_referrers_api() {
    let (server, owner) = (Server::start(), Signer::new());
    let digest = server.push(COMPONENT);
    let first = Reply::ok(r#"{"manifests": []}"#).with("link", r#"</more>; rel="next""#);
    server.in_turn(&format!("/v2/demo/referrers/{digest}"), [Reply::status(503), first]);
    let second = json!({ "manifests": [owner.bundle(&server, SIGNS, digest)] });
    server.on("/more", Reply::ok(second.to_string()));

    assert!(assert_fails(get(&server.reference(), owner.required()).await, "503").may_pass());
    assert_eq!(get(&server.reference(), owner.required()).await.unwrap().1, COMPONENT);
}

#[tokio::test]
async fn an_oversized_signature_is_refused() {
    let (server, owner) = (Server::start(), Signer::new());
    let (digest, huge) = (server.push(COMPONENT), vec![0; 2 << 20]);
    let layers = json!({ "layers": [server.layer("application/json", &huge)] });
    server.manifest(&format!("sha256-{}.sig", digest.hex()), layers);
    server.on("/a.wasm.sig", Reply::ok(huge));
    for source in [server.reference(), server.url("/a.wasm")] {
        assert_fails(get(&source, owner.required()).await, "larger than the limit of 1.0 MiB");
    }
}

#[tokio::test]
async fn a_signature_beside_a_url_or_file_covers_its_bytes() {
    let (owner, stranger) = (Signer::new(), Signer::new());
    let signature = owner.sign(COMPONENT);
    for (suffix, sidecar) in [
        (".sig", format!("{signature}\n")),
        (".sigstore.json", json!({ "messageSignature": { "signature": signature } }).to_string()),
        (".sigstore.json", json!({ "base64Signature": signature }).to_string()),
    ] {
        let (server, folder) = (Server::start(), tempfile::tempdir().unwrap());
        let (url, path) = (server.url("/a.wasm"), folder.path().join("a.wasm"));
        let put = |name: &str, bytes: &[u8]| {
            server.on(&format!("/{name}"), Reply::ok(bytes));
            fs::write(folder.path().join(name), bytes).unwrap();
        };
        let refused = async |signer: &Signer, words| {
            assert_fails(get(&url, signer.required()).await, words);
            assert_fails(verify_file(&path, &signer.public), words);
        };
        put("a.wasm", COMPONENT);
        refused(&owner, "no signature beside it").await;

        put(&format!("a.wasm{suffix}"), sidecar.as_bytes());
        assert_eq!(get(&url, owner.required()).await.unwrap().1, COMPONENT);
        assert_eq!(verify_file(&path, &owner.public).unwrap(), Digest::of(COMPONENT));
        refused(&stranger, "no valid signature").await;

        put("a.wasm", b"changed");
        refused(&owner, "no valid signature").await;
    }
}
