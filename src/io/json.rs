//! JSON from a file, within the limits.

pub(crate) use serde_json::Value as Json;

use super::source::{MAX_VALUES, check_header_size};
use crate::Result;

/// `what` names the text in errors.
pub(crate) fn parse(text: &[u8], what: &str) -> Result<Json> {
    check_limits(text, what)?;
    serde_json::from_slice(text).map_err(|error| error!(Format, "{what} is damaged: {error}"))
}

/// A float as Python, Rust or JSON writes it. `str::parse` would add a second parser, and 13 kB, to the download.
pub(crate) fn float(text: &str) -> Option<f64> {
    let size = match text.trim_start_matches(['-', '+']) {
        "inf" | "Infinity" => f64::INFINITY,
        "nan" | "NaN" => f64::NAN,
        digits => serde_json::from_slice::<Json>(digits.trim_end_matches('.').as_bytes()).ok()?.as_f64()?,
    };
    Some(if text.starts_with('-') { -size } else { size })
}

/// A parsed value takes many times the room of its text, so the values are counted first, by the mark before each.
pub(super) fn check_limits(text: &[u8], what: &str) -> Result<()> {
    check_header_size(text.len() as u64)?;
    let marks = text.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
    ensure!(marks <= MAX_VALUES, Format, "{what} has more than {MAX_VALUES} values, which is the limit");
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn floats_are_read_as_the_standard_parser_reads_them() {
        let mut bits = 1u64;
        let random = std::iter::repeat_with(|| {
            bits = bits.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            format!("{:?}", f64::from_bits(bits))
        });
        let spelt = ["-0.0", "5e-324", "1e-05", "1.0e+20", "7", "3.", "-inf", "Infinity", "-Infinity", "NaN", "nan"];
        for text in random.take(20_000).chain(spelt.map(String::from)) {
            assert_eq!(super::float(&text).map(f64::to_bits), text.parse().ok().map(f64::to_bits), "{text}");
        }
        assert_eq!(["", "[1]", "1x"].map(super::float), [None; 3]);
    }
}
