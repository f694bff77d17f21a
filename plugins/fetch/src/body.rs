//! Tells what a response holds, and decodes it.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use pegboard_sdk::http::{Response, header};

/// How much of a body's start is examined.
const SAMPLE: usize = 1024;

/// Such as `text/html`; empty if none is declared.
pub fn media_type(response: &Response) -> String {
    content_type(response).split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

pub fn is_html(response: &Response) -> bool {
    match &*media_type(response) {
        "text/html" | "application/xhtml+xml" => true,
        "" => {
            let start = sample(response).trim_ascii_start().to_ascii_lowercase();
            start.starts_with(b"<!doctype html") || start.starts_with(b"<html")
        }
        _ => false,
    }
}

/// None if the body is binary. Servers often label text as `application/octet-stream`, so under an
/// unknown type the bytes decide.
pub fn text(response: &Response) -> Option<Cow<'_, str>> {
    let media_type = media_type(response);
    if media_type == "application/pdf" {
        return None;
    }
    let declared = charset(content_type(response)).or_else(|| meta_charset(response));
    let (text, _, is_damaged) = declared.unwrap_or(UTF_8).decode(&response.body);
    if text[..text.floor_char_boundary(SAMPLE)].contains('\0') {
        return None;
    }
    if !is_damaged || declared.is_some() {
        Some(text)
    } else if is_html(response) {
        // What browsers assume of an old page.
        Some(WINDOWS_1252.decode(&response.body).0)
    } else {
        let is_text = media_type.starts_with("text/")
            || ["json", "xml", "javascript"].iter().any(|it| media_type.ends_with(it));
        is_text.then_some(text)
    }
}

fn content_type(response: &Response) -> &str {
    response.headers.get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default()
}

fn sample(response: &Response) -> &[u8] {
    &response.body[..response.body.len().min(SAMPLE)]
}

fn meta_charset(response: &Response) -> Option<&'static Encoding> {
    let start = is_html(response).then(|| String::from_utf8_lossy(sample(response)))?;
    let start = start.to_ascii_lowercase();
    let found = start.split("<meta").skip(1).find_map(|tag| charset(tag.split('>').next()?));
    // A tag that reads as ASCII is not in UTF-16, whatever it says.
    found.map(Encoding::output_encoding)
}

fn charset(declaration: &str) -> Option<&'static Encoding> {
    let declaration = declaration.to_ascii_lowercase();
    let value = declaration.split_once("charset")?.1.trim_start_matches([' ', '=', '"', '\'']);
    Encoding::for_label_no_replacement(value.split([' ', ';', '"', '\'', '/']).next()?.as_bytes())
}

#[cfg(test)]
pub mod tests {
    use pegboard_sdk::http::HeaderMap;

    use super::*;

    pub fn response(status: u16, content_type: &str, body: &[u8]) -> Response {
        Response {
            url: "https://site.example/a/b".parse().unwrap(),
            status: status.try_into().unwrap(),
            headers: HeaderMap::from_iter([(header::CONTENT_TYPE, content_type.parse().unwrap())]),
            body: body.to_vec(),
        }
    }

    #[test]
    fn a_body_is_decoded_or_found_to_be_binary() {
        let cases: [(&str, &[u8], Option<&str>); 8] = [
            ("text/plain; Charset=\"ISO-8859-1\"", b"caf\xe9", Some("café")),
            ("text/plain", b"\xff\xfeh\0i\0", Some("hi")),
            ("text/html", b"<meta charset=koi8-r>\xc4\xc1", Some("<meta charset=koi8-r>да")),
            ("text/html", b"caf\xe9", Some("café")),
            ("application/octet-stream", b"plain", Some("plain")),
            ("application/octet-stream", b"\x80\x81", None),
            ("text/plain", b"a\0b", None),
            ("application/pdf", b"%PDF-1.4", None),
        ];
        for (content_type, body, expected) in cases {
            assert_eq!(text(&response(200, content_type, body)).as_deref(), expected);
        }
    }
}
