//! Normalisations of `[batch, channels, …]` with a weight and a bias for each channel.

use super::standardize::{average, check_parameters, inverse_deviation, moments, standardized, without_trend};
use crate::{
    is_grad_enabled,
    kernel::Slide,
    no_grad,
    ops::{
        prelude::*,
        spatial::{Divisor, sliding_average},
    },
};

ops! {
    /// Normalises each channel: in `training` by the batch's statistics, towards which the running ones then move by
    /// `momentum`, and otherwise by the running ones.
    [at(Op::FUNCTIONAL)]
    pub fn batch_norm(
        input: Tensor, running_mean: Option<Tensor>, running_var: Option<Tensor>;
        weight: Option<Tensor>, bias: Option<Tensor>, training: bool = false, momentum: f64 = 0.1, eps: f64 = 1e-5
    ) -> Tensor
    compute {
        ensure!(eps > 0.0, Value, "eps must be positive, not {eps}");
        // As in PyTorch, an empty input need not have a dimension for its channels.
        if input.dim() < 2 && input.numel() == 0 {
            return input.deep_clone();
        }
        let channels = Channels::new(input, [weight, bias], [running_mean, running_var])?;
        if training { channels.by_batch(momentum, eps) } else { channels.by_running(eps) }
    }

    /// Normalises each channel of each sample: by its own statistics if `use_input_stats`, else by the running ones.
    [at(Op::FUNCTIONAL)]
    pub fn instance_norm(
        input: Tensor;
        running_mean: Option<Tensor>, running_var: Option<Tensor>, weight: Option<Tensor>, bias: Option<Tensor>,
        use_input_stats: bool = true, momentum: f64 = 0.1, eps: f64 = 1e-5
    ) -> Tensor
    compute {
        let channels = Channels::new(input, [weight, bias], [running_mean, running_var])?;
        if use_input_stats { channels.by_instance(momentum, eps) } else { channels.by_running(eps) }
    }

    /// Normalises each of `num_groups` runs of channels in each sample.
    [at(Op::TORCH | Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn group_norm(
        input: Tensor, num_groups: i64; weight: Option<Tensor>, bias: Option<Tensor>, eps: f64 = 1e-5
    ) -> Tensor
    compute {
        ensure!(num_groups > 0, Value, "the number of groups must be positive, not {num_groups}");
        let (channels, groups) = (Channels::new(input, [weight, bias], [None; 2])?, to_size(num_groups, "a count")?);
        let shape = input.shape();
        ensure!(shape[1].is_multiple_of(groups), Shape, "the channels of {shape} do not make {groups} equal groups");
        ensure!(input.numel() != groups, Shape, "a group needs more than 1 value, but {shape} has {groups} groups");
        channels.by_group(groups, eps)
    }

    /// `input / (k + alpha * mean(neighbours²)) ** beta`, where the neighbours are `size` channels around each.
    [at(Op::FUNCTIONAL)]
    pub fn local_response_norm(input: Tensor, size: i64; alpha: f64 = 1e-4, beta: f64 = 0.75, k: f64 = 1.0) -> Tensor
    compute {
        let shape = input.shape();
        ensure!(shape.len() >= 3, Shape, "the input must have at least 3 dimensions, not shape {shape}");
        ensure!((1..=1 << 30).contains(&size), Value, "the size must be from 1 to 2^30, not {size}");
        if input.numel() == 0 {
            return Ok(input.clone());
        }
        let wide = input.to_dtype(input.dtype().widened())?;
        let squares = wide.mul(&wide)?.flatten_with(FlattenOptions::new().start_dim(2))?;
        let across = Slide { size: size as usize, padding: size as usize / 2, ..Slide::UNIT };
        let means = sliding_average(&squares, &[across, Slide::UNIT], &squares.shape()[1..], Divisor::Fixed(size))?;
        wide.div(means.reshape(shape)?.mul(alpha)?.add(k)?.pow(beta)?)?.to_dtype(input.dtype().or_float())
    }

    /// `(input - mean) / sqrt(variance + eps) * weight + bias`. In `training` the statistics are those of `input`, and
    /// gradients flow through them.
    pub(crate) fn normalize_channels(
        input: Tensor, weight: Option<Tensor>, bias: Option<Tensor>, mean: Tensor, variance: Tensor, training: bool,
        eps: f64
    ) -> Tensor
    compute {
        let _ = training; // Only the derivative needs it.
        let (weight, bias) = (per_channel_or(weight, input, 1)?, per_channel_or(bias, input, 0)?);
        let gain = map!(Common, |weight, variance, eps| float: quotient(weight, sqrt(variance + eps)))?
            .evaluate_as(input.dtype().widened())?;
        map!(Common, |input, mean, gain, bias| float: (input - mean) * gain + bias)?.evaluate_as(input.dtype())
    }
    backward NativeBatchNormBackward0 {
        input: |grad, input, weight: Option<Tensor>, mean, variance, memo: Memo| {
            let gain = |scale: &Tensor| scale.mul(per_channel_or(weight.as_ref(), &input, 1)?);
            if training {
                let [normal, scale, moment] = gradient_terms(&memo, &grad, [&input, &mean, &variance], training, eps)?;
                let level = average(&grad, &all_but_channels(&input))?;
                let slope = moment.div(input.numel() as f64 / scale.numel() as f64)?;
                without_trend(&grad, normal, &level, &slope, &gain(scale)?)
            } else {
                grad * gain(&inverse_deviation(&variance, eps)?)
            }
        },
        weight: |grad, input, mean, variance, memo: Memo| {
            gradient_terms(&memo, &grad, [&input, &mean, &variance], training, eps)?[2].flatten()
        },
        bias: |grad| sum_channels(&grad)?.flatten(),
    }
}

/// An input with its checked parameters.
struct Channels<'a> {
    input: &'a Tensor,
    weight: Option<&'a Tensor>,
    bias: Option<&'a Tensor>,
    /// The mean and the variance.
    running: [Option<&'a Tensor>; 2],
}

impl<'a> Channels<'a> {
    fn new(
        input: &'a Tensor,
        [weight, bias]: [Option<&'a Tensor>; 2],
        running: [Option<&'a Tensor>; 2],
    ) -> Result<Self> {
        let shape = input.shape();
        ensure!(shape.len() >= 2, Shape, "the input must be [batch, channels, …], not {shape}");
        let all = [("weight", weight), ("bias", bias), ("running mean", running[0]), ("running variance", running[1])];
        check_parameters(input, &shape[1..2], &all).map(|()| Self { input, weight, bias, running })
    }

    fn by_running(&self, eps: f64) -> Result<Tensor> {
        let [Some(mean), Some(variance)] = self.running else {
            bail!(Value, "the running mean and variance must be given, unless the input's own are used");
        };
        let (mean, variance) =
            (per_channel(&mean.detach()?, self.input)?, per_channel(&variance.detach()?, self.input)?);
        self.input.normalize_channels(self.weight, self.bias, mean, variance, false, eps)
    }

    fn by_batch(&self, momentum: f64, eps: f64) -> Result<Tensor> {
        let dims = all_but_channels(self.input);
        let count = self.count(&dims)?;
        if count == 0 {
            // The statistics of nothing are NaN, which must reach neither the running ones nor a gradient.
            return self.by_group(1, eps);
        }
        let (mean, variance) = no_grad(|| moments(self.input, &dims, true))?;
        self.track([&mean, &variance], count, momentum)?;
        self.input.normalize_channels(self.weight, self.bias, mean, variance, true, eps)
    }

    fn by_instance(&self, momentum: f64, eps: f64) -> Result<Tensor> {
        let dims = &all_but_channels(self.input)[1..];
        let count = self.count(dims)?;
        if self.running.iter().any(Option::is_some) {
            let (means, variances) = no_grad(|| moments(self.input, dims, true))?;
            self.track([&average(&means, &[0])?, &average(&variances, &[0])?], count, momentum)?;
        }
        self.by_group(self.input.size(1)?.max(1), eps)
    }

    fn by_group(&self, groups: usize, eps: f64) -> Result<Tensor> {
        let (input, shape) = (self.input, self.input.shape());
        let width = shape[1..].iter().product::<usize>() / groups;
        let rows = input.to_dtype(input.dtype().widened())?.reshape([shape[0], groups, width])?;
        let normal = rows.normalize_rows(width, None, None, true, eps)?.view(shape)?;
        let out = match (self.weight, self.bias) {
            (Some(weight), Some(bias)) => per_channel(bias, input)?.addcmul(normal, per_channel(weight, input)?)?,
            (Some(weight), None) => normal.mul(per_channel(weight, input)?)?,
            (None, Some(bias)) => normal.add(per_channel(bias, input)?)?,
            (None, None) => normal,
        };
        out.to_dtype(input.dtype())
    }

    /// How many values each statistic over `dims` comes from.
    fn count(&self, dims: &[i64]) -> Result<usize> {
        let shape = self.input.shape();
        let count = dims.iter().map(|&dim| shape[dim as usize]).product();
        ensure!(count != 1, Shape, "a variance needs more than 1 value for each channel, which {shape} does not have");
        Ok(count)
    }

    /// Moves the running statistics towards a mean and a biased variance. As in PyTorch, it counts no version.
    fn track(&self, statistics: [&Tensor; 2], count: usize, momentum: f64) -> Result<()> {
        let weights = [momentum, momentum * count as f64 / (count as f64 - 1.0)];
        for ((running, statistic), weight) in self.running.into_iter().zip(statistics).zip(weights) {
            let Some(running) = running.filter(|_| self.input.numel() > 0) else { continue };
            let (kept, statistic) = (1.0 - momentum, statistic.flatten()?);
            map!(Common, |running, kept, statistic, weight| float: kept * running + weight * statistic)?
                .evaluate_into(&running.window())?;
        }
        Ok(())
    }
}

fn all_but_channels(input: &Tensor) -> Vec<i64> {
    (0..input.dim() as i64).filter(|&dim| dim != 1).collect()
}

/// A vector as a view that broadcasts along the channels of `input`.
fn per_channel(values: &Tensor, input: &Tensor) -> Result<Tensor> {
    let mut shape = Dims::filled(1, input.dim());
    shape[1] = values.numel();
    values.view(shape)
}

fn per_channel_or(values: Option<&Tensor>, input: &Tensor, default: i64) -> Result<Tensor> {
    values.map_or_else(|| Tensor::from_scalar(default.into(), DType::Float32), |values| per_channel(values, input))
}

fn sum_channels(values: &Tensor) -> Result<Tensor> {
    values.sum_with(SumOptions::new().dim(all_but_channels(values)).keepdim(true).dtype(values.dtype().widened()))
}

/// What the gradients of `normalize_channels` share: the results of `standardize`, and the sums of `grad * normal`.
fn gradient_terms<'a>(
    memo: &Memo<'a>,
    grad: &Tensor,
    [input, mean, variance]: [&Tensor; 3],
    training: bool,
    eps: f64,
) -> Result<[&'a Tensor; 3]> {
    let all = memo.get(|| {
        // The saved statistics have no history, which a second gradient needs.
        let (normal, scale) = if training && is_grad_enabled() {
            input.standardize(all_but_channels(input), true, eps)?
        } else {
            let scale = inverse_deviation(variance, eps)?;
            (standardized(input, mean, &scale)?, scale)
        };
        let moment = sum_channels(&grad.mul(&normal)?)?;
        Ok(vec![normal, scale, moment])
    })?;
    Ok([&all[0], &all[1], &all[2]])
}
