//! JSON from a file, within the limits.

pub(crate) use serde_json::Value as Json;

use super::source::{MAX_VALUES, check_header_size};
use crate::Result;

/// `what` names the text in errors.
pub(crate) fn parse(text: &[u8], what: &str) -> Result<Json> {
    check_limits(text, what)?;
    serde_json::from_slice(text).map_err(|error| error!(Format, "{what} is damaged: {error}"))
}

/// A parsed value takes many times the room of its text, so the values are counted first, by the mark before each.
pub(super) fn check_limits(text: &[u8], what: &str) -> Result<()> {
    check_header_size(text.len() as u64)?;
    let marks = text.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
    ensure!(marks <= MAX_VALUES, Format, "{what} has more than {MAX_VALUES} values, which is the limit");
    Ok(())
}
