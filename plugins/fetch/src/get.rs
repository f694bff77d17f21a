//! Reads a URL in pages.

use std::borrow::Cow;
use std::time::Duration;

use pegboard_sdk::http::{self, HeaderMap, Method, Response, header};
use pegboard_sdk::{Content, Context, Image, Result, bail, cache, caller, ensure};

use crate::{USER_AGENT, body, markdown};

const MAX_PAGE: usize = 4 << 20;
const MAX_IMAGE: usize = 4 << 20;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// How much of a failure's body is shown.
const EXCERPT: usize = 1000;
const KEPT_FOR: Duration = Duration::from_secs(300);

/// Reads a URL: a web page as Markdown, JSON or text as it is, or an image.
/// A long text ends with a line that gives the `offset` of its next page.
#[pegboard_sdk::tool(read_only, open_world)]
fn get(
    url: &str,
    /// The byte of the text at which to start.
    #[default(0)]
    offset: usize,
    /// The most bytes to return.
    #[default(20_000)]
    limit: usize,
    /// Returns HTML as it is.
    #[default(false)]
    raw: bool,
) -> Result<Content> {
    ensure!(limit > 0, "`limit` must be at least 1");
    let limit = limit.min(MAX_PAGE);
    // By caller, so that another's first page does not change the text under a reader.
    let key = || format!("{:?} {raw} {url}", caller().name);
    if offset > 0
        && let Some(text) = cache::get(&key()).and_then(|it| String::from_utf8(it).ok())
    {
        return Ok(page(&text, offset, limit)?.0.into());
    }
    let headers = HeaderMap::from_iter([
        (header::USER_AGENT, header::HeaderValue::from_static(USER_AGENT)),
        (header::ACCEPT, header::HeaderValue::from_static("*/*")),
    ]);
    let response = http::send(Method::GET, url, headers, &[])?;
    present(response, offset, limit, raw, |text| cache::put(&key(), text, KEPT_FOR))
}

/// `keep` is given the whole text if there is a further page.
fn present(
    response: Response,
    offset: usize,
    limit: usize,
    raw: bool,
    keep: impl FnOnce(&str),
) -> Result<Content> {
    let (url, size, media_type) = (&response.url, response.body.len(), body::media_type(&response));
    if !response.status.is_success() {
        let text = readable(&response, raw).unwrap_or_default();
        let start = text[..text.floor_char_boundary(EXCERPT)].trim();
        let colon = if start.is_empty() { "" } else { ": " };
        bail!("{url} answered {}{colon}{start}", response.status);
    }
    if IMAGE_TYPES.contains(&&*media_type) && size > 0 {
        ensure!(
            size <= MAX_IMAGE,
            "{url} is an image of {size} bytes; ask for one of at most {} MiB",
            MAX_IMAGE >> 20
        );
        return Ok(Image::new(media_type, response.body).into());
    }
    let text = readable(&response, raw)?;
    let (page, has_more) = page(&text, offset, limit)?;
    if has_more {
        keep(&text);
    }
    Ok(page.into())
}

fn readable(response: &Response, raw: bool) -> Result<Cow<'_, str>> {
    let text = body::text(response).with_context(|| {
        format!(
            "{} is binary ({} bytes of type `{}`); only text and PNG, JPEG, GIF or WebP images can be read",
            response.url,
            response.body.len(),
            body::media_type(response)
        )
    })?;
    if raw || !body::is_html(response) {
        return Ok(text);
    }
    Ok(markdown::convert(&text, &response.url)?.into())
}

/// Also whether another page follows.
fn page(text: &str, offset: usize, limit: usize) -> Result<(String, bool)> {
    let size = text.len();
    ensure!(offset <= size, "`offset` is past the end of the text ({size} bytes); start at 0");
    let start = text.floor_char_boundary(offset);
    let end = text.floor_char_boundary(start + limit).max(text.ceil_char_boundary(start + 1));
    let page = &text[start..end];
    if end == size {
        return Ok((page.to_owned(), false));
    }
    Ok((format!("{page}\n[Cut at byte {end} of {size}. Read on with offset={end}.]"), true))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::body::tests::response;

    fn shown(status: u16, content_type: &str, body: &[u8], raw: bool) -> Result<Content, String> {
        present(response(status, content_type, body), 0, 100, raw, |_| panic!("it was cached"))
            .map_err(|error| error.to_string())
    }

    #[test]
    fn a_small_response_has_nothing_added_and_is_not_cached() {
        assert_eq!(shown(200, "application/json", b"{ }\n", false), Ok("{ }\n".into()));
        assert_eq!(shown(204, "", b"", false), Ok("".into()));
        assert_eq!(shown(200, "text/html", b"<h1>Hi</h1>", false), Ok("# Hi".into()));
        assert_eq!(shown(200, "text/html", b"<h1>Hi</h1>", true), Ok("<h1>Hi</h1>".into()));
        assert_eq!(shown(200, "image/png", b"\x89", false), Ok(Image::png(*b"\x89").into()));
    }

    #[test]
    fn a_failure_gives_the_status_and_the_body() {
        let error = shown(404, "text/html", b"<p>Gone</p>", false).unwrap_err();
        assert_eq!(error, "https://site.example/a/b answered 404 Not Found: Gone");
    }

    #[test]
    fn pages_keep_characters_whole_and_always_advance() {
        let mut kept = String::new();
        let first =
            present(response(200, "", "aéb".as_bytes()), 0, 2, false, |it| kept.push_str(it));
        assert_eq!(first.unwrap(), "a\n[Cut at byte 1 of 4. Read on with offset=1.]".into());
        assert_eq!(page(&kept, 1, 1).unwrap().0, "é\n[Cut at byte 3 of 4. Read on with offset=3.]");
        assert_eq!(page(&kept, 3, 9).unwrap(), ("b".into(), false));
        assert!(page(&kept, usize::MAX, 9).is_err());
    }
}
