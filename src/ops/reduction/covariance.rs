//! Covariance and correlation matrices.

use crate::ops::prelude::*;

ops! {
    /// The covariance of the variables in the rows, over the observations in the columns. `fweights` counts how often
    /// each observation was made, and `aweights` says how much it matters.
    pub fn cov(input: Tensor;; correction: i64 = 1, fweights: Option<Tensor>, aweights: Option<Tensor>) -> Tensor
    compute {
        ensure!(input.dim() <= 2, Shape, "it takes at most 2 dimensions, not shape {}", input.shape());
        check_not_bool(input.dtype())?;
        let dtype = input.dtype().promote(aweights.unwrap_or(input).dtype()).or_float();
        let rows = if input.dim() < 2 { input.reshape([1, input.numel()])? } else { input.clone() };
        let rows = rows.to_dtype(dtype.widened())?;
        let frequencies = checked_weights(fweights, &rows, "fweights", false)?;
        let importances = checked_weights(aweights, &rows, "aweights", true)?;
        let weights = (&frequencies * &importances)?;
        let total = weights.sum()?;
        if fweights.or(aweights).is_some() {
            require(&total.ne(0)?, || error!(Value, "the weights add up to 0"))?;
        }

        let means = ((&rows * &weights)?.sum_with(SumOptions::new().dim(1).keepdim(true)) / &total)?;
        let deviations = (rows - means)?;
        let lost = match aweights {
            Some(_) => (((&weights * importances)?.sum()? * correction) / &total)?,
            None => total.full_like(correction)?,
        };
        let covariance = (deviations.matmul((&deviations * weights)?.t()?)? / (total - lost)?.clamp_min(0))?;
        covariance.squeeze()?.to_dtype(dtype)
    }

    /// The Pearson correlation of the variables in the rows, over the observations in the columns.
    pub fn corrcoef(input: Tensor) -> Tensor
    compute {
        let covariance = if input.is_floating_point() { widened(input)?.cov()? } else { input.cov()? };
        let correlation = match covariance.dim() {
            // 1, or NaN if the one variable does not vary.
            0 => covariance.div(&covariance)?,
            _ => {
                let spreads = covariance.diagonal()?.sqrt()?;
                (covariance / spreads.unsqueeze(1) / spreads)?.clamp(-1, 1)?
            }
        };
        correlation.to_dtype(input.dtype().or_float())
    }
}

/// A weight for each column of `rows`, in their dtype: by default 1.
fn checked_weights(weights: Option<&Tensor>, rows: &Tensor, name: &str, are_floats: bool) -> Result<Tensor> {
    let count = rows.size(1)?;
    let Some(weights) = weights else { return rows.new_ones(count) };
    let (shape, dtype) = (weights.shape(), weights.dtype());
    ensure!(
        shape.len() <= 1 && weights.numel() == count,
        Shape,
        "{count} observations cannot have {name} of shape {shape}"
    );
    ensure!(dtype.is_floating_point() == are_floats && dtype != DType::Bool, DType, "{name} cannot be {dtype}");
    require(&weights.ge(0)?.all()?, || error!(Value, "{name} cannot be negative"))?;
    weights.to_dtype(rows.dtype())
}
