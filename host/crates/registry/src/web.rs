//! A component at a URL, with its signature beside it.

use std::fs::File;

use reqwest::{Method, StatusCode};
use url::Url;

use crate::download::download;
use crate::http::{Http, Request, show};
use crate::{Error, Fetch, Pin, blocking, cosign};

pub async fn fetch(url: &Url, options: Fetch<'_>, into: File) -> Result<Pin, Error> {
    let (mut http, what) = (Http::default(), show(url));
    let sidecars = if options.key.is_some() { sidecars(&mut http, url).await? } else { Vec::new() };
    let response = http.send(&Request::new(Method::GET, url.clone(), &what)).await?;
    let response = response.success().await?;
    // Only now, so that a mistyped address is reported as that.
    if options.key.is_some() && sidecars.is_empty() {
        return Err(Error::UnsignedFile(what));
    }
    // ring checks a signature against a whole message, not against its digest.
    let mut chunks = Vec::new();
    let digest =
        download(response, None, options, into, options.key.and(Some(&mut chunks))).await?;
    digest.must_be(options.pinned.map(|pin| pin.digest), &what)?;
    if let Some(key) = options.key.cloned() {
        blocking(move || {
            let component = chunks.concat();
            let is_signed = sidecars.iter().any(|it| cosign::sidecar_signs(it, &component, &key));
            if is_signed { Ok(()) } else { Err(Error::WrongSignature(what)) }
        })
        .await?;
    }
    Ok(Pin { digest, manifest: None })
}

async fn sidecars(http: &mut Http, url: &Url) -> Result<Vec<Vec<u8>>, Error> {
    let mut found = Vec::new();
    for suffix in cosign::SIDECARS {
        let mut beside = url.clone();
        beside.set_path(&format!("{}{suffix}", url.path()));
        let what = show(&beside);
        let response = http.send(&Request::new(Method::GET, beside, &what)).await?;
        // Object stores forbid what they lack.
        if !matches!(response.status(), StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) {
            found.push(response.success().await?.bytes(cosign::MAX_SIGNATURE).await?);
        }
    }
    Ok(found)
}
