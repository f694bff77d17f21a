//! The `text` plugin: exact answers to the text questions that models guess at.

mod diff;
mod encoding;
mod hash;
mod pattern;

pegboard_sdk::plugin!(hash::hash, diff::diff, pattern::regex, encoding::encode, encoding::decode);
