//! The style sheet, the script and the icon. They hold nothing private.

use std::sync::LazyLock;

use axum::http::header;
use axum::response::{IntoResponse, Response};

const ASSETS: [(&str, &str, &str); 3] = [
    (
        "console.css",
        "text/css; charset=utf-8",
        concat!(include_str!("assets/base.css"), include_str!("assets/pages.css")),
    ),
    ("console.js", "text/javascript; charset=utf-8", include_str!("assets/console.js")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

/// In their URLs, so that they can be cached for good.
pub static EDITION: LazyLock<String> = LazyLock::new(|| {
    format!("{:.12}", blake3::hash(ASSETS.map(|(.., text)| text).concat().as_bytes()).to_hex())
});

pub fn url(name: &str) -> String {
    format!("/assets/{name}?{}", *EDITION)
}

pub fn serve(wanted: &str) -> Option<Response> {
    let (_, media_type, text) = ASSETS.into_iter().find(|(name, ..)| *name == wanted)?;
    Some(
        (
            [
                (header::CONTENT_TYPE, media_type),
                (header::CACHE_CONTROL, "max-age=31536000, immutable"),
            ],
            text,
        )
            .into_response(),
    )
}
