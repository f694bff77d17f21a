use serde::Serialize;

use crate::__private::wit;

/// One part of a result. Return a `Vec` of them to mix kinds, such as a caption and an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Text(String),
    /// JSON text; see [`Content::json`].
    Json(String),
    Image(Image),
}

impl Content {
    /// A value as JSON. The first object in a result is also its `structuredContent`.
    pub fn json(value: &impl Serialize) -> crate::Result<Self> {
        Ok(Self::Json(serde_json::to_string(value)?))
    }
}

/// An encoded picture, such as the bytes of a PNG file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub mime_type: String,
    pub data: Vec<u8>,
}

impl Image {
    pub fn new(mime_type: impl Into<String>, data: impl Into<Vec<u8>>) -> Self {
        Self { mime_type: mime_type.into(), data: data.into() }
    }

    pub fn png(data: impl Into<Vec<u8>>) -> Self {
        Self::new("image/png", data)
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<Image> for Content {
    fn from(image: Image) -> Self {
        Self::Image(image)
    }
}

impl From<Content> for wit::Content {
    fn from(content: Content) -> Self {
        match content {
            Content::Text(text) => Self::Text(text),
            Content::Json(json) => Self::Json(json),
            Content::Image(Image { mime_type, data }) => {
                Self::Image(wit::Media { mime_type, data })
            }
        }
    }
}
