//! Parts of a result that arrive as bytes, before the call returns.

use crate::contract::pegboard::plugin::results;
use crate::instance::State;
use crate::{Content, Fault, MAX_RESULT};

#[derive(Default)]
pub struct Fillings {
    texts: Vec<(u8, Vec<u8>)>,
    bytes: usize,
}

impl results::Host for State {
    fn fill(&mut self, position: u8, utf8: Vec<u8>) {
        let Some(Fillings { texts, bytes }) = self.call.as_mut().map(|it| &mut it.fillings) else {
            return;
        };
        *bytes = bytes.saturating_add(utf8.len());
        texts.retain(|(other, _)| *other != position);
        texts.extend((*bytes <= MAX_RESULT).then_some((position, utf8)));
    }
}

impl Fillings {
    pub fn apply(self, parts: &mut [Content]) -> Result<(), Fault> {
        let size = |part: &Content| match part {
            Content::Text(text) | Content::Json(text) | Content::Block(text) => text.len(),
            Content::Image(media) | Content::Audio(media) => media.data.len(),
        };
        if self.bytes > 0 && self.bytes.saturating_add(parts.iter().map(size).sum()) > MAX_RESULT {
            return Err(Fault::ResultTooLarge);
        }
        for (position, utf8) in self.texts {
            match (parts.get_mut(usize::from(position)), String::from_utf8(utf8)) {
                (Some(Content::Text(part) | Content::Json(part)), Ok(text)) => *part = text,
                _ => {
                    return Err(Fault::Crash(
                        "it filled a part that is not text, or not with UTF-8".to_owned(),
                    ));
                }
            }
        }
        Ok(())
    }
}
