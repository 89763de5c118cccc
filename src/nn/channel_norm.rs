//! Normalisations with a weight and a bias for each channel.

use super::{Buffer, Forward, Parameter, Training, init::optional_parameter};
use crate::{DType, Result, Tensor, no_grad, options};

builder! {
    /// The optional arguments of [`BatchNorm`].
    pub struct BatchNormOptions {
        /// What is added to the variance.
        eps: f64 = 1e-5,
        /// How far each batch moves the running statistics. With `None` they are the mean of all batches.
        momentum[into]: Option<f64> = Some(0.1),
        /// Whether it learns a weight and a bias.
        affine: bool = true,
        /// Whether it keeps running statistics, for evaluation.
        track_running_stats: bool = true,
    }
}

builder! {
    /// The optional arguments of [`InstanceNorm`].
    pub struct InstanceNormOptions {
        /// What is added to the variance.
        eps: f64 = 1e-5,
        /// How far each batch moves the running statistics.
        momentum: f64 = 0.1,
        /// Whether it learns a weight and a bias.
        affine: bool = false,
        /// Whether it keeps running statistics, for evaluation.
        track_running_stats: bool = false,
    }
}

/// Declares the state and the constructors of each norm that can keep running statistics.
macro_rules! tracking_norms {
    ($(#[doc = $doc:literal] $name:ident($options:ident))+) => {$(
        #[doc = $doc]
        #[derive(Debug)]
        pub struct $name<const N: usize> {
            /// One for each channel.
            pub weight: Option<Parameter>,
            /// One for each channel.
            pub bias: Option<Parameter>,
            /// One for each channel.
            pub running_mean: Option<Buffer>,
            /// One for each channel.
            pub running_var: Option<Buffer>,
            /// An `int64` number.
            pub num_batches_tracked: Option<Buffer>,
            training: Training,
            options: $options,
        }

        crate::module!([const N: usize] $name<N> {
            weight, bias, running_mean, running_var, num_batches_tracked, training
        });

        impl<const N: usize> $name<N> {
            /// For inputs with `num_features` channels.
            pub fn new(num_features: usize) -> Result<Self> {
                Self::new_with(num_features, $options::new())
            }

            /// `new` with its optional arguments.
            pub fn new_with(num_features: usize, options: $options) -> Result<Self> {
                let tracked = |values: Result<Tensor>| {
                    options.track_running_stats.then_some(values.map(Buffer::new)).transpose()
                };
                Ok(Self {
                    weight: optional_parameter(options.affine, &[num_features], 1.0)?,
                    bias: optional_parameter(options.affine, &[num_features], 0.0)?,
                    running_mean: tracked(Tensor::zeros(num_features))?,
                    running_var: tracked(Tensor::ones(num_features))?,
                    num_batches_tracked: tracked(Tensor::from_scalar(0.into(), DType::Int64))?,
                    training: Training::default(),
                    options,
                })
            }

            fn uses_input_statistics(&self) -> bool {
                self.training.is_on() || self.running_mean.is_none()
            }
        }
    )+};
}

tracking_norms! {
    /// Normalises each channel of `[batch, channels]` and `N` more axes over the whole batch.
    BatchNorm(BatchNormOptions)
    /// Normalises each channel of each sample over its `N` axes. The batch may be left out.
    InstanceNorm(InstanceNormOptions)
}

/// For `[batch, channels]` or `[batch, channels, length]`.
pub type BatchNorm1d = BatchNorm<1>;
/// For `[batch, channels, height, width]`.
pub type BatchNorm2d = BatchNorm<2>;
/// For `[batch, channels, depth, height, width]`.
pub type BatchNorm3d = BatchNorm<3>;
/// For signals.
pub type InstanceNorm1d = InstanceNorm<1>;
/// For images.
pub type InstanceNorm2d = InstanceNorm<2>;
/// For volumes.
pub type InstanceNorm3d = InstanceNorm<3>;

impl<const N: usize> BatchNorm<N> {
    fn normalize(&self, input: &Tensor, running: [Option<&Tensor>; 2], momentum: f64) -> Result<Tensor> {
        let options = options::BatchNormOptions::new().weight(self.weight.as_deref()).bias(self.bias.as_deref());
        let options = options.training(self.uses_input_statistics()).momentum(momentum).eps(self.options.eps);
        input.batch_norm_with(running[0], running[1], options)
    }
}

impl<const N: usize> Forward for BatchNorm<N> {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let (shape, running) = (input.shape(), [self.running_mean.as_deref(), self.running_var.as_deref()]);
        ensure!(
            shape.len() == N + 2 || (N, shape.len()) == (1, 2),
            Shape,
            "BatchNorm{N}d: the input must be [batch, channels] and {N} more axes, not {shape}"
        );
        let Some(count) = self.num_batches_tracked.as_deref().filter(|_| self.training.is_on()) else {
            return self.normalize(input, running, 0.0);
        };
        if let Some(momentum) = self.options.momentum {
            let output = self.normalize(input, running, momentum)?;
            return count.add_(1).map(|_| output);
        }
        // The batch's share depends on the count, which may be on the GPU. So a momentum of 1 catches the batch's own
        // statistics, and they are then blended in.
        let caught: Vec<_> = running.into_iter().flatten().map(Tensor::zeros_like).collect::<Result<_>>()?;
        let output = self.normalize(input, [caught.first(), caught.last()], 1.0)?;
        let share = count.add_(1)?.reciprocal()?;
        for (all, batch) in running.into_iter().flatten().zip(&caught) {
            no_grad(|| all.lerp_(batch, share.to_dtype(all.dtype())?))?;
        }
        Ok(output)
    }
}

impl<const N: usize> Forward for InstanceNorm<N> {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let shape = input.shape();
        if shape.len() == N + 1 {
            return self.forward(&input.unsqueeze(0)?)?.select(0, 0);
        }
        ensure!(
            shape.len() == N + 2,
            Shape,
            "InstanceNorm{N}d: the input must have channels and {N} axes, not {shape}"
        );
        let options = options::InstanceNormOptions::new().weight(self.weight.as_deref()).bias(self.bias.as_deref());
        let options = options.running_mean(self.running_mean.as_deref()).running_var(self.running_var.as_deref());
        let options = options.use_input_stats(self.uses_input_statistics()).momentum(self.options.momentum);
        input.instance_norm_with(options.eps(self.options.eps))
    }
}

builder! {
    /// The optional arguments of [`GroupNorm`].
    pub struct GroupNormOptions {
        /// What is added to the variance.
        eps: f64 = 1e-5,
        /// Whether it learns a weight and a bias.
        affine: bool = true,
    }
}

/// Normalises each run of channels in each sample.
#[derive(Debug)]
pub struct GroupNorm {
    /// One for each channel.
    pub weight: Option<Parameter>,
    /// One for each channel.
    pub bias: Option<Parameter>,
    groups: usize,
    eps: f64,
}

crate::module!(GroupNorm { weight, bias });

impl GroupNorm {
    /// For `num_channels` channels in `num_groups` equal runs.
    pub fn new(num_groups: usize, num_channels: usize) -> Result<Self> {
        Self::new_with(num_groups, num_channels, GroupNormOptions::new())
    }

    /// [`GroupNorm::new`] with its optional arguments.
    pub fn new_with(num_groups: usize, num_channels: usize, options: GroupNormOptions) -> Result<Self> {
        ensure!(
            num_groups > 0 && num_channels.is_multiple_of(num_groups),
            Value,
            "GroupNorm: {num_channels} channels do not make {num_groups} equal groups"
        );
        let [weight, bias] = [1.0, 0.0].map(|value| optional_parameter(options.affine, &[num_channels], value));
        Ok(Self { weight: weight?, bias: bias?, groups: num_groups, eps: options.eps })
    }
}

impl Forward for GroupNorm {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let options = options::GroupNormOptions::new().weight(self.weight.as_deref()).bias(self.bias.as_deref());
        input.group_norm_with(self.groups, options.eps(self.eps))
    }
}
