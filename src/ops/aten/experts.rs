//! The product in a mixture of experts.

use crate::ops::{indexing::counting, prelude::*};

ops! {
    /// Multiplies runs of the rows of `input` each by its own matrix. `offs` holds where each run ends, and rows past
    /// the last give zeros.
    pub(crate) fn aten_grouped_mm(input: Tensor, weight: Tensor, offs: Tensor) -> Tensor
    compute {
        let fits = input.dim() == 2 && weight.dim() == 3 && offs.shape() == [weight.shape()[0]];
        ensure!(fits, Shape, "{} cannot be multiplied by {} in {} groups", input.shape(), weight.shape(), offs.shape());
        let zeros = input.new_zeros([input.size(0)?, weight.size(2)?])?;
        if input.device() == Device::Cpu {
            let runs = input.tensor_split_at(offs.long()?.values_now::<i64>()?)?;
            let past_the_last = zeros.narrow(0, 0, runs[runs.len() - 1].size(0)?);
            let products = runs.iter().zip(weight.unbind()?).map(|(run, matrix)| run.mm(matrix));
            return Tensor::cat(products.chain([past_the_last]).collect::<Result<Vec<_>>>()?);
        }
        // A browser cannot wait for the ends, so every matrix meets every row.
        let rows = counting(input.shape()[0], input.device())?.unsqueeze(1)?;
        (0..weight.size(0)?).rev().try_fold(zeros, |later, group| {
            Tensor::r#where(rows.lt(offs.select(0, group)?)?, input.mm(weight.select(0, group)?)?, later)
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::{Device, Result, Tensor};

    #[test]
    fn each_run_meets_its_own_matrix() -> Result<()> {
        for device in [Device::Cpu, Device::Gpu].into_iter().take(1 + usize::from(cfg!(feature = "gpu"))) {
            let input = Tensor::arange(4)?.add(1.0)?.view([4, 1])?.to(device)?;
            let weight = Tensor::from_slice(&[10f32, 20.0, 30.0], [3, 1, 1])?.to(device)?;
            let ends = Tensor::from_slice(&[1i32, 1, 3], [3])?.to(device)?;
            assert_eq!(input.aten_grouped_mm(weight, ends)?.to_vec_blocking::<f32>()?, [10.0, 60.0, 90.0, 0.0]);
        }
        Ok(())
    }
}
