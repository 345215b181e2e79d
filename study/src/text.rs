//! Decoding of input files.

/// Decodes an input file as UTF-8, or as UTF-16 if it starts with a UTF-16 byte order mark.
pub fn decode_text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
