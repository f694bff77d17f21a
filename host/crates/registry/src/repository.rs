//! One repository of a registry, by the OCI distribution specification.

use reqwest::header::{HeaderValue, LINK};
use reqwest::{Method, StatusCode};
use url::Url;

use crate::artifact::Blob;
use crate::http::{Http, Request, Response, is_loopback};
use crate::login::Login;
use crate::manifest::{Descriptor, MANIFEST_TYPE, Manifest};
use crate::remote::Reference;
use crate::{Digest, Error, Progress, blocking};

/// The size that the specification asks every client to take.
const MAX_MANIFEST: u64 = 4 << 20;
const MAX_REFERRER_PAGES: usize = 10;
/// Containers too, or a registry would deny having one instead of showing what it is.
const ACCEPTED: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json";

pub struct Repository<'a> {
    pub reference: &'a Reference,
    api: Url,
    /// What a token must allow.
    actions: &'static str,
    http: Http,
    authorization: Option<HeaderValue>,
    /// Looked up when the registry first asks.
    pub login: Option<Login>,
}

impl<'a> Repository<'a> {
    pub async fn open(reference: &'a Reference, actions: &'static str) -> Result<Self, Error> {
        let mut http = Http::default();
        let api = find_api(&mut http, reference).await?;
        Ok(Self { reference, api, actions, http, authorization: None, login: None })
    }

    /// `version` is a tag or a digest.
    pub async fn manifest(&mut self, version: &str) -> Result<(Digest, Manifest), Error> {
        let what = self.reference.show(version);
        let response = self.get(self.url(&format!("manifests/{version}")), &what).await?;
        read_manifest(response, version.parse().ok(), what).await
    }

    pub async fn tagged(&mut self, tag: &str) -> Result<Option<Manifest>, Error> {
        match self.manifest(tag).await {
            Ok((_, manifest)) => Ok(Some(manifest)),
            Err(Error::NotFound(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The caller checks the bytes against the digest.
    pub async fn blob(&mut self, digest: Digest, what: &str) -> Result<Response, Error> {
        self.get(self.url(&format!("blobs/{digest}")), what).await
    }

    /// The manifests that name `subject` as theirs. Without an API for that, a tag lists them.
    pub async fn referrers(&mut self, subject: Digest) -> Result<Vec<Descriptor>, Error> {
        let what =
            format!("the list of referrers of {}", self.reference.show(&subject.to_string()));
        let mut next = Some(self.url(&format!("referrers/{subject}")));
        let mut found = Vec::new();
        for page in 0..MAX_REFERRER_PAGES {
            let Some(url) = next else { break };
            let response = match self.get(url, &what).await {
                Err(error) if page == 0 && !error.may_pass() => {
                    let index = self.tagged(&format!("sha256-{}", subject.hex())).await?;
                    return Ok(index.map(|it| it.manifests().to_vec()).unwrap_or_default());
                }
                other => other?,
            };
            next = next_page(&response)?;
            found.extend_from_slice(
                read_manifest(response, None, what.clone()).await?.1.manifests(),
            );
        }
        Ok(found)
    }

    pub async fn put_blob(&mut self, blob: &Blob, progress: Progress<'_>) -> Result<(), Error> {
        let what = format!("the upload to {}", self.reference.show(&self.reference.tag));
        let stored = self.url(&format!("blobs/{}", blob.digest));
        if !self.send(Request::new(Method::HEAD, stored, &what)).await?.status().is_success() {
            let media_type = "application/octet-stream";
            let mut start = Request::new(Method::POST, self.url("blobs/uploads/"), &what);
            start.body = Some((media_type, Default::default()));
            let mut url = self.send(start).await?.success().await?.location()?;
            url.query_pairs_mut().append_pair("digest", &blob.digest.to_string());
            let body = Some((media_type, blob.bytes.clone()));
            let upload = Request { body, progress, ..Request::new(Method::PUT, url, &what) };
            self.send(upload).await?.success().await?;
        }
        progress(blob.bytes.len() as u64, Some(blob.bytes.len() as u64));
        Ok(())
    }

    pub async fn put_manifest(&mut self, manifest: Blob) -> Result<(), Error> {
        let tag = &self.reference.tag;
        let what = format!("the upload to {}", self.reference.show(tag));
        let mut request = Request::new(Method::PUT, self.url(&format!("manifests/{tag}")), &what);
        request.body = Some((MANIFEST_TYPE, manifest.bytes));
        self.send(request).await?.success().await.map(drop)
    }

    fn url(&self, path: &str) -> Url {
        let mut url = self.api.clone();
        url.set_path(&format!("/v2/{}/{path}", self.reference.name));
        url
    }

    async fn get(&mut self, url: Url, what: &str) -> Result<Response, Error> {
        let request = Request { accept: ACCEPTED, ..Request::new(Method::GET, url, what) };
        self.send(request).await?.success().await
    }

    /// Logs in when the registry itself asks, which it does again when a token has expired.
    async fn send(&mut self, mut request: Request<'_>) -> Result<Response, Error> {
        let origin = self.api.origin();
        if request.url.origin() != origin {
            return self.http.send(&request).await;
        }
        let says = |it: &Response, status| it.status() == status && it.url().origin() == origin;
        request.authorization = self.authorization.clone();
        let response = self.http.send(&request).await?;
        if !says(&response, StatusCode::UNAUTHORIZED) {
            return Ok(response);
        }
        let login = match &mut self.login {
            Some(login) => login,
            none => none.insert(Login::find(self.reference).await?),
        };
        self.authorization = Some(login.answer(&mut self.http, response, self.actions).await?);
        request.authorization = self.authorization.clone();
        let response = self.http.send(&request).await?;
        if says(&response, StatusCode::UNAUTHORIZED) || says(&response, StatusCode::FORBIDDEN) {
            return Err(login.denial());
        }
        Ok(response)
    }
}

/// A registry on this machine may speak plain HTTP. One that wants TLS answers that with 400 or
/// with no HTTP at all.
async fn find_api(http: &mut Http, reference: &Reference) -> Result<Url, Error> {
    if is_loopback(&reference.api)
        && let Ok(plain) = Url::parse(&format!("http://{}/v2/", reference.host))
    {
        match http.send(&Request::new(Method::GET, plain.clone(), &reference.host)).await {
            Ok(answer) if answer.status() != StatusCode::BAD_REQUEST => return Ok(plain),
            Ok(_) | Err(Error::Unreachable { .. }) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(reference.api.clone())
}

async fn read_manifest(
    response: Response,
    expected: Option<Digest>,
    what: String,
) -> Result<(Digest, Manifest), Error> {
    let bytes = response.bytes(MAX_MANIFEST).await.map_err(|error| match error {
        Error::TooLarge { what, limit } => {
            Error::TooLarge { what: format!("the manifest of {what}"), limit }
        }
        other => other,
    })?;
    blocking(move || {
        Ok((Digest::of(&bytes).must_be(expected, &what)?, Manifest::parse(&bytes, &what)?))
    })
    .await
}

fn next_page(response: &Response) -> Result<Option<Url>, Error> {
    let link = response.headers(LINK).find(|link| link.contains(r#"rel="next""#));
    let target = link.and_then(|link| link.strip_prefix('<')?.split_once('>'));
    target.map(|(target, _)| response.link(target)).transpose()
}
