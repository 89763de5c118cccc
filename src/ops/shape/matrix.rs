//! Diagonals and triangles.

use crate::ops::{indexing::counting, prelude::*};

ops! {
    /// Zeroes what lies above a diagonal of each matrix. A positive `diagonal` is above the main one.
    pub fn tril, tril_(input: Tensor; diagonal: i64 = 0) -> Tensor
    pointwise { band(input, i64::MIN, diagonal) }
    backward TrilBackward0 { input: |grad| grad.tril_with(TrilOptions::new().diagonal(diagonal)) }

    /// Zeroes what lies below a diagonal of each matrix. A positive `diagonal` is above the main one.
    pub fn triu, triu_(input: Tensor; diagonal: i64 = 0) -> Tensor
    pointwise { band(input, diagonal, i64::MAX) }
    backward TriuBackward0 { input: |grad| grad.triu_with(TriuOptions::new().diagonal(diagonal)) }

    /// The rows and columns of what `tril` keeps of a `row` by `col` matrix, as a tensor of two rows.
    pub fn tril_indices(row: i64, col: i64; offset: i64 = 0; dtype: DType = "int64", device: Option<Device>) -> Tensor
    compute { band_indices(row, col, (i64::MIN, offset), dtype, device) }

    /// The rows and columns of what `triu` keeps of a `row` by `col` matrix, as a tensor of two rows.
    pub fn triu_indices(row: i64, col: i64; offset: i64 = 0; dtype: DType = "int64", device: Option<Device>) -> Tensor
    compute { band_indices(row, col, (offset, i64::MAX), dtype, device) }

    /// Square matrices, in `dim1` and `dim2`, that are zero but for a diagonal: the last dimension of `input`.
    pub fn diag_embed(input: Tensor; offset: i64 = 0, dim1: i64 = -2, dim2: i64 = -1) -> Tensor
    compute {
        let mut shape = input.shape();
        let length = shape.remove(existing_dim(-1, shape.len())?);
        let side = to_size(offset.saturating_abs().saturating_add(length as i64), "the side of a matrix")?;
        let dims = wrap_dims(&[dim1, dim2], shape.len() + 2)?;
        shape.insert(dims[0].min(dims[1]), side);
        shape.insert(dims[0].max(dims[1]), side);
        let out = input.new_zeros(shape)?;
        out.diagonal_with(DiagonalOptions::new().offset(offset).dim1(dim1).dim2(dim2))?.copy_(input).map(|_| out)
    }

    /// A matrix with the given vector on a diagonal, or a copy of a diagonal of the given matrix.
    pub fn diag(input: Tensor; diagonal: i64 = 0) -> Tensor
    compute {
        match input.dim() {
            1 => input.diag_embed_with(DiagEmbedOptions::new().offset(diagonal)),
            2 => input.diagonal_with(DiagonalOptions::new().offset(diagonal))?.row_major_copy(),
            _ => bail!(Shape, "it takes a vector or a matrix, not shape {}", input.shape()),
        }
    }

    /// A matrix with the flattened `input` on a diagonal.
    pub fn diagflat(input: Tensor; offset: i64 = 0) -> Tensor
    compute { input.reshape(-1)?.diag_embed_with(DiagEmbedOptions::new().offset(offset)) }
}

/// Whether each element of a matrix lies on one of the diagonals from `lowest` to `highest`.
fn band_mask(rows: usize, columns: usize, lowest: i64, highest: i64, device: Device) -> Result<Tensor> {
    let counts = counting(rows.max(columns), device)?;
    let (row, column) = (counts.narrow(0, 0, rows)?.unsqueeze(1)?, counts.narrow(0, 0, columns)?);
    map!(Predicate, |row, column, lowest, highest| int: {
        let above = sub(column, row);
        truth(le(lowest, above) && le(above, highest))
    })?
    .evaluate()
}

fn band(input: &Tensor, lowest: i64, highest: i64) -> Result<Map> {
    let [.., rows, columns] = *input.shape() else { bail!(Shape, "it takes matrices, not shape {}", input.shape()) };
    let mask = band_mask(rows, columns, lowest, highest, input.device())?;
    let kept = Unpromoted(&mask);
    map!(Common, |input, kept| float: choose(nonzero(kept), input, 0.0), int: choose(nonzero(kept), input, int(0)))
}

fn band_indices(rows: i64, columns: i64, band: (i64, i64), dtype: DType, device: Option<Device>) -> Result<Tensor> {
    ensure!(matches!(dtype, DType::Int64 | DType::Int32), DType, "the dtype must be int64 or int32, not {dtype}");
    let (rows, columns) = (to_size(rows, "the number of rows")?, to_size(columns, "the number of columns")?);
    // Only values say how many there are, and the CPU's need no waiting for.
    let indices = band_mask(rows, columns, band.0, band.1, Device::Cpu)?.argwhere()?.t()?.contiguous()?;
    indices.to_with(device.unwrap_or_default(), ToOptions::new().dtype(dtype))
}
