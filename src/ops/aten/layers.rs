//! Layers whose ATen form differs from the one in `nn.functional`.

use crate::ops::{indexing::counting, prelude::*, spatial::unpool};

ops! {
    /// Any convolution: the weight tells the number of axes.
    pub(crate) fn aten_convolution(
        input: Tensor, weight: Tensor, bias: Option<Tensor>, stride: Ints, padding: Ints, dilation: Ints,
        transposed: bool, output_padding: Ints, groups: i64
    ) -> Tensor
    compute {
        macro_rules! by {
            ($method:ident, $options:ident $(, $extra:ident)?) => {{
                let options = $options::new().bias(bias).stride(stride).padding(padding).dilation(dilation);
                input.$method(weight, options.groups(groups)$(.$extra($extra))?)
            }};
        }
        match (weight.dim(), transposed) {
            (3, false) => by!(conv1d_with, Conv1dOptions),
            (4, false) => by!(conv2d_with, Conv2dOptions),
            (_, false) => by!(conv3d_with, Conv3dOptions),
            (3, true) => by!(conv_transpose1d_with, ConvTranspose1dOptions, output_padding),
            (4, true) => by!(conv_transpose2d_with, ConvTranspose2dOptions, output_padding),
            (_, true) => by!(conv_transpose3d_with, ConvTranspose3dOptions, output_padding),
        }
    }

    /// `batch_norm`, which gives the new running statistics and leaves its arguments alone.
    pub(crate) fn aten_native_batch_norm_legit_functional(
        input: Tensor, weight: Option<Tensor>, bias: Option<Tensor>, running_mean: Tensor, running_var: Tensor,
        training: bool, momentum: f64, eps: f64
    ) -> (output, mean, variance)
    compute {
        let (mean, variance) = (running_mean.deep_clone()?, running_var.deep_clone()?);
        let options = BatchNormOptions::new().weight(weight).bias(bias).training(training).momentum(momentum).eps(eps);
        Ok(vec![input.batch_norm_with(&mean, &variance, options)?, mean, variance])
    }

    /// `v`, scaled to the length `g` across all dimensions but `dim`, or across all if that is -1.
    pub(crate) fn aten_weight_norm(v: Tensor, g: Tensor; dim: i64 = 0) -> Tensor
    compute {
        let kept = if dim == -1 { None } else { Some(wrap_dim(dim, v.dim())?) };
        let dims: Dims = (0..v.dim()).filter(|&dim| Some(dim) != kept).collect();
        let across = VectorNormOptions::new().dim(&dims).keepdim(true);
        let length = if dims.is_empty() { v.abs()? } else { v.vector_norm_with(across)? };
        v.mul(g.div(length)?)?.to_dtype(v.dtype())
    }

    /// `embedding`, where -1 stands for no padding row.
    pub(crate) fn aten_embedding(
        weight: Tensor, indices: Tensor; padding_idx: i64 = -1, scale_grad_by_freq: bool = false, sparse: bool = false
    ) -> Tensor
    compute {
        let options = EmbeddingOptions::new().scale_grad_by_freq(scale_grad_by_freq).sparse(sparse);
        indices.embedding_with(weight, options.padding_idx((padding_idx >= 0).then_some(padding_idx)))
    }

    /// The sum, mean or maximum (`mode` 0, 1 or 2) of the embeddings in each run of `indices` that `offsets` starts.
    pub(crate) fn aten_embedding_bag(
        weight: Tensor, indices: Tensor, offsets: Tensor;
        scale_grad_by_freq: bool = false, mode: i64 = 0, sparse: bool = false, per_sample_weights: Option<Tensor>,
        include_last_offset: bool = false, padding_idx: i64 = -1
    ) -> Tensor
    compute {
        let options = EmbeddingOptions::new().scale_grad_by_freq(scale_grad_by_freq).sparse(sparse);
        let rows = indices.embedding_with(weight, options)?;
        let rows = if let Some(shares) = per_sample_weights { rows.mul(shares.unsqueeze(1)?)? } else { rows };
        let places = counting(indices.numel(), indices.device())?;
        // Bags count from 1, and bag 0 takes the padding.
        let bags = Tensor::searchsorted_with(offsets.long()?, places, SearchsortedOptions::new().right(true))?;
        let bags = bags.masked_fill(indices.eq(padding_idx)?, 0)?;
        let totals = rows.new_zeros([offsets.numel() + 1, weight.size(1)?])?;
        let fresh = IndexReduceOptions::new().include_self(false);
        let totals = match mode {
            0 => totals.index_add(0, bags, rows)?,
            1 => totals.index_reduce_with(0, bags, rows, ScatterReduction::Mean, fresh)?,
            _ => totals.index_reduce_with(0, bags, rows, ScatterReduction::Amax, fresh)?,
        };
        totals.narrow(0, 1, offsets.numel() as i64 - i64::from(include_last_offset))
    }

    /// `max_unpool2d` and `max_unpool3d`, to any size.
    pub(crate) fn aten_max_unpool(
        input: Tensor, indices: Tensor, output_size: Ints; stride: Option<Ints>, padding: Option<Ints>
    ) -> Tensor
    compute {
        let _ = (stride, padding);
        let axes = output_size.len();
        ensure!((1..input.dim()).contains(&axes), Shape, "{} cannot be unpooled along {axes} axes", input.shape());
        unpool(input, indices, &to_shape(output_size)?)
    }

    /// The sum over `sumdim` of the product of three tensors, each given new dimensions. `bilinear` decomposes to it.
    pub(crate) fn aten_trilinear(
        i1: Tensor, i2: Tensor, i3: Tensor, expand1: Ints, expand2: Ints, expand3: Ints, sumdim: Ints
    ) -> Tensor
    compute {
        let spread = |tensor: &Tensor, dims: &[i64]| dims.iter().try_fold(tensor.clone(), |x, &dim| x.unsqueeze(dim));
        let product = spread(i1, expand1)?.mul(spread(i2, expand2)?)?.mul(spread(i3, expand3)?)?;
        if sumdim.is_empty() { Ok(product) } else { product.sum_with(SumOptions::new().dim(sumdim)) }
    }

    /// `tensordot`, with its two lists of dimensions apart.
    pub(crate) fn aten_tensordot(input: Tensor, other: Tensor, dims_self: Ints, dims_other: Ints) -> Tensor
    compute { Tensor::tensordot_with(input, other, TensordotOptions::new().dims((dims_self, dims_other))) }
}
