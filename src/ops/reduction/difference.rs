//! Differences between neighbours, and integrals by the trapezoid rule.

use crate::ops::prelude::*;

ops! {
    /// Each element minus the one before it along `dim`, `n` times over, after joining `prepend` and `append` to the
    /// ends.
    pub fn diff(input: Tensor; n: i64 = 1, dim: i64 = -1, prepend: Option<Tensor>, append: Option<Tensor>) -> Tensor
    compute {
        let (dim, n) = (existing_dim(dim, input.dim())?, to_size(n, "n")?);
        let parts: Vec<&Tensor> = [prepend, Some(input), append].into_iter().flatten().collect();
        if let Some(part) = parts.iter().find(|part| part.dim() != input.dim()) {
            bail!(Shape, "cannot join {} to {} along dimension {dim}", part.shape(), input.shape());
        }
        let mut values = match n {
            0 => return input.deep_clone(),
            _ if parts.len() == 1 => input.clone(),
            _ => Tensor::cat_with(parts, CatOptions::new().dim(dim))?,
        };
        for _ in 0..n.min(values.shape()[dim].max(1)) {
            let (before, after) = neighbours(&values, dim as i64)?;
            values = if values.dtype() == DType::Bool { after.ne(before)? } else { (after - before)? };
        }
        Ok(values)
    }

    /// The integral of `y` along `dim` by the trapezoid rule, over the points `x`, or points `dx` apart: by default 1.
    pub fn trapezoid(y: Tensor; x: Option<Tensor>; dx: Option<f64>, dim: i64 = -1) -> Tensor
    compute { integral(y, x, dx, dim, |areas, dim| areas.sum_with(SumOptions::new().dim(dim))) }

    /// Another name for `trapezoid`.
    pub fn trapz(y: Tensor; x: Option<Tensor>; dx: Option<f64>, dim: i64 = -1) -> Tensor
    compute { Tensor::trapezoid_with(y, TrapezoidOptions::new().x(x).dx(dx).dim(dim)) }

    /// `trapezoid` up to each point but the first.
    pub fn cumulative_trapezoid(y: Tensor; x: Option<Tensor>; dx: Option<f64>, dim: i64 = -1) -> Tensor
    compute { integral(y, x, dx, dim, |areas, dim| areas.cumsum(dim)) }
}

/// All but the last, and all but the first, along `dim`.
pub(in crate::ops) fn neighbours(values: &Tensor, dim: i64) -> Result<(Tensor, Tensor)> {
    Ok((values.slice(dim, 0, -1, 1)?, values.slice(dim, 1, None, 1)?))
}

fn integral(
    y: &Tensor,
    x: Option<&Tensor>,
    dx: Option<f64>,
    dim: i64,
    add_up: fn(&Tensor, i64) -> Result<Tensor>,
) -> Result<Tensor> {
    ensure!(x.is_none() || dx.is_none(), Value, "give either x or dx, not both");
    check_not_bool(y.dtype())?;
    check_not_bool(x.unwrap_or(y).dtype())?;
    // Counted from the end, it means the same in all that broadcasts.
    let dim = existing_dim(dim, y.dim())? as i64 - y.dim() as i64;
    let dtype = y.dtype().promote(x.unwrap_or(y).dtype()).or_float();
    // Integers stay as they are, since their steps wrap around in PyTorch.
    let precise = |values: &Tensor| if values.is_floating_point() { widened(values) } else { Ok(values.clone()) };
    let (left, right) = neighbours(&precise(y)?, dim)?;
    let doubled_areas = match x {
        None => ((widened(&left)? + right)? * dx.unwrap_or(1.0))?,
        Some(x) => {
            let mut points = precise(x)?;
            if x.dim() == 1 {
                points = points.view([&[x.numel()], &vec![1; (-dim - 1) as usize][..]].concat())?;
            }
            let fits = points.size(dim).ok() == Some(y.size(dim)?);
            ensure!(fits, Shape, "points of shape {} do not fit values of shape {}", x.shape(), y.shape());
            ((left + right)? * points.diff_with(DiffOptions::new().dim(dim)))?
        }
    };
    (add_up(&doubled_areas, dim)? / 2)?.to_dtype(dtype)
}
