use data_encoding::{
    BASE32, BASE32_NOPAD, BASE64, BASE64_NOPAD, BASE64URL_NOPAD, HEXLOWER, HEXLOWER_PERMISSIVE,
};
use pegboard_sdk::{Context, Result, anyhow};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// All but the unreserved characters of RFC 3986.
const URL_ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Base64,
    Base64url,
    Base32,
    Hex,
    Url,
}

/// Encodes a text's UTF-8 bytes. `url` is percent-encoding for one path segment or query value.
#[pegboard_sdk::tool(read_only, open_world = false)]
fn encode(text: &str, #[default(Encoding::Base64)] encoding: Encoding) -> String {
    match encoding {
        Encoding::Base64 => BASE64.encode(text.as_bytes()),
        Encoding::Base64url => BASE64URL_NOPAD.encode(text.as_bytes()),
        Encoding::Base32 => BASE32.encode(text.as_bytes()),
        Encoding::Hex => HEXLOWER.encode(text.as_bytes()),
        Encoding::Url => utf8_percent_encode(text, URL_ESCAPED).to_string(),
    }
}

/// Decodes to UTF-8 text. Padding is optional, and whitespace is ignored except in `url`.
#[pegboard_sdk::tool(read_only, open_world = false)]
fn decode(text: &str, #[default(Encoding::Base64)] encoding: Encoding) -> Result<String> {
    let decode_with = |alphabet: &data_encoding::Encoding, text: &str| {
        let symbols: String = text.split_ascii_whitespace().collect();
        let bytes = alphabet.decode(symbols.trim_end_matches('=').as_bytes());
        bytes
            .context("`text` is not in that encoding; check `encoding`, and that the text is whole")
    };
    let bytes = match encoding {
        Encoding::Base64 => decode_with(&BASE64_NOPAD, text)?,
        Encoding::Base64url => decode_with(&BASE64URL_NOPAD, text)?,
        Encoding::Base32 => decode_with(&BASE32_NOPAD, &text.to_ascii_uppercase())?,
        Encoding::Hex => decode_with(&HEXLOWER_PERMISSIVE, text)?,
        Encoding::Url => percent_decode_str(text).collect(),
    };
    String::from_utf8(bytes).map_err(|error| {
        let bytes = error.as_bytes();
        let start = HEXLOWER.encode(&bytes[..bytes.len().min(32)]);
        anyhow!("the {} decoded bytes are not UTF-8 text; in hex they start {start}", bytes.len())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodes_and_decodes_each_form() {
        for (encoding, encoded) in [
            (Encoding::Base64, "w6kgPz8+fg=="),
            (Encoding::Base64url, "w6kgPz8-fg"),
            (Encoding::Base32, "YOUSAPZ7HZ7A===="),
            (Encoding::Hex, "c3a9203f3f3e7e"),
            (Encoding::Url, "%C3%A9%20%3F%3F%3E~"),
        ] {
            assert_eq!(encode("é ??>~", encoding), encoded);
            assert_eq!(decode(encoded, encoding).unwrap(), "é ??>~");
        }
    }

    #[test]
    fn wrapped_and_unpadded_input_decodes() {
        assert_eq!(decode("aGVs\r\nbG8\n", Encoding::Base64).unwrap(), "hello");
    }

    #[test]
    fn binary_data_is_refused_not_mangled() {
        let error = decode("ff00", Encoding::Hex).unwrap_err();
        assert!(error.to_string().contains("not UTF-8 text; in hex they start ff00"));
    }
}
