use serde::Serialize;

/// One part of a result. Return a `Vec` of them to mix kinds, such as a caption and an image.
///
/// ```
/// use pegboard_sdk::{Content, Image};
///
/// # let png = vec![];
/// let result: Vec<Content> = vec!["Rainfall in May".into(), Image::png(png).into()];
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// Shown as it is.
    Text(String),
    /// JSON text; see [`Content::json`].
    Json(String),
    /// A picture.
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
    /// Such as `image/png`.
    pub mime_type: String,
    /// The raw bytes. The host does the Base64.
    pub data: Vec<u8>,
}

impl Image {
    /// A picture in any format.
    pub fn new(mime_type: impl Into<String>, data: impl Into<Vec<u8>>) -> Self {
        Self { mime_type: mime_type.into(), data: data.into() }
    }

    /// A picture of the type `image/png`.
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
