//! NumPy's arrays: a header that is a Python dict, and then the elements.

use super::{
    elements::{Encoding, check_shape, file_size},
    source::Stream,
};
use crate::{Device, Dims, Result, Tensor, tensor::Layout};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

pub(super) fn read(stream: &mut Stream, device: Device) -> Result<Tensor> {
    ensure!(stream.take(MAGIC.len() as u64)? == MAGIC, Format, "an array does not start as .npy files do");
    let length = match stream.array()? {
        [1, _] => u16::from_le_bytes(stream.array()?).into(),
        [2 | 3, _] => u32::from_le_bytes(stream.array()?).into(),
        [major, minor] => bail!(Format, "its .npy version is {major}.{minor}, and only 1 to 3 are read"),
    };
    let header = stream.take(length)?;
    let header = String::from_utf8_lossy(&header).replace('"', "'");
    let damaged = || error!(Format, "the .npy header is damaged: {:.100}", header.trim());
    let field =
        |key: &str| Some(header.split_once(&format!("'{key}'"))?.1.trim_start().strip_prefix(':')?.trim_start());

    let descr = field("descr").ok_or_else(damaged)?;
    ensure!(!descr.starts_with('['), Unsupported, "it holds records with named fields, which no tensor can");
    let encoding = encoding_of(between(descr, '\'', '\'').ok_or_else(damaged)?)?;
    let order = field("fortran_order").ok_or_else(damaged)?;
    let column_major = order.starts_with("True");
    if !column_major && !order.starts_with("False") {
        return Err(damaged());
    }
    let sizes =
        field("shape").and_then(|shape| between(shape, '(', ')')).ok_or_else(damaged)?.split(',').map(str::trim);
    // Python 2 wrote long integers with an L.
    let size = |digits: &str| file_size(digits.trim_end_matches('L').parse().map_err(|_| damaged())?);
    let shape = sizes.filter(|digits| !digits.is_empty()).map(size).collect::<Result<Dims>>()?;
    read_elements(stream, encoding, &shape, column_major, device)
}

pub(super) fn read_elements(
    stream: &mut Stream,
    encoding: Encoding,
    shape: &[usize],
    column_major: bool,
    device: Device,
) -> Result<Tensor> {
    check_shape(shape)?;
    let mut window = encoding.read(stream, shape, device)?;
    if column_major {
        window.layout = Layout::dense(shape, 0..shape.len())?;
    }
    Ok(Tensor::from_window(window))
}

/// From NumPy's spelling of a dtype, such as `<f4`.
pub(super) fn encoding_of(descr: &str) -> Result<Encoding> {
    let code = descr.trim_start_matches(['<', '>', '|', '=']);
    let bits = code.get(1..).and_then(|bytes| bytes.parse::<u8>().ok()).map(|bytes| u32::from(bytes) * 8);
    let name = match (code.get(..1), bits) {
        (Some("b"), Some(8)) => "bool".to_owned(),
        (Some("i"), Some(bits)) => format!("int{bits}"),
        (Some("u"), Some(bits)) => format!("uint{bits}"),
        (Some("f"), Some(bits)) => format!("float{bits}"),
        _ => format!("NumPy's {descr:.20}"),
    };
    Ok(Encoding::named(&name)?.big_endian(descr.starts_with('>')))
}

fn between(text: &str, open: char, close: char) -> Option<&str> {
    Some(text.strip_prefix(open)?.split_once(close)?.0)
}
