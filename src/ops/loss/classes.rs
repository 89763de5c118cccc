//! Losses over several classes, which lie along dimension 1, or along the only one.

use super::reduction::weighted;
use crate::{is_grad_enabled, ops::prelude::*};

ops! {
    /// The cross entropy of logits with `target`: class indices, or probabilities in the shape of `input`.
    /// `weight` has a factor for each class, and the mean over indices is the weighted one.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn cross_entropy(
        input: Tensor, target: Tensor;
        weight: Option<Tensor>, size_average: Option<bool>, ignore_index: i64 = -100, reduce: Option<bool>,
        reduction: Reduction = "mean", label_smoothing: f64 = 0
    ) -> Tensor
    compute {
        let (classes, reduction) = (Classes::of(input, weight)?, reduction.or_flags(size_average, reduce));
        let is_share = (0.0..=1.0).contains(&label_smoothing);
        ensure!(is_share, Value, "label_smoothing must be in [0, 1], not {label_smoothing}");
        if target.shape() == input.shape() && (target.is_floating_point() || input.dim() > 1) {
            ensure!(ignore_index < 0, Value, "ignore_index, here {ignore_index}, is only for class indices");
            return classes.against_probabilities(target, label_smoothing, reduction);
        }
        let (labels, log_probs) = (classes.labels(target, ignore_index, reduction)?, input.log_softmax(classes.dim)?);
        let loss = labels.loss(input, Some(&log_probs))?;
        if label_smoothing == 0.0 {
            return Ok(loss);
        }
        widened(&loss)?.lerp(classes.against_all(&log_probs, &labels)?, label_smoothing)?.to_dtype(input.dtype())
    }

    /// The negative of the log-probability that `input` gives to each class index in `target`.
    /// `weight` has a factor for each class, and the mean is the weighted one.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn nll_loss(
        input: Tensor, target: Tensor;
        weight: Option<Tensor>, size_average: Option<bool>, ignore_index: i64 = -100, reduce: Option<bool>,
        reduction: Reduction = "mean"
    ) -> Tensor
    compute {
        let reduction = reduction.or_flags(size_average, reduce);
        Classes::of(input, weight)?.labels(target, ignore_index, reduction)?.loss(input, None)
    }

    /// `nll_loss` of `input`, or of `log_probs` if they are given, for the fields of [`Labels`].
    ///
    /// `log_probs` must be the `log_softmax` of `input`. The gradient goes straight to `input`, and so takes one pass
    /// over the logits.
    pub(crate) fn loss_at_labels(
        input: Tensor, log_probs: Option<Tensor>, dim: i64, indices: Tensor, shares: Tensor, total: Operand,
        reduction: Reduction
    ) -> Tensor
    compute {
        let picked = log_probs.unwrap_or(input).gather(dim, indices)?;
        let losses = weighted_losses(&picked, shares, total)?;
        // The losses are already divided by `total`, so a mean is their sum. But the mean of no losses is NaN.
        let fold = if reduction == Reduction::Mean && losses.numel() > 0 { Reduction::Sum } else { reduction };
        fold.apply(&losses.squeeze_with(SqueezeOptions::new().dim(dim))?, input.dtype())
    }
    backward NllLossBackward0 {
        input: |grad, log_probs: Option<Tensor>, indices, shares, total| {
            let grad = if reduction == Reduction::None { grad.unsqueeze(dim)? } else { grad };
            let mut slopes =
                map!(Common, |shares, total| float: choose(eq(shares, 0.0), 0.0, quotient(-shares, total)))?;
            let pulls = (grad * slopes.evaluate())?.to_dtype(input.dtype())?;
            let elsewhere = match log_probs {
                None => input.zeros()?,
                Some(log_probs) if is_grad_enabled() => (log_probs.exp()? * -&pulls)?,
                Some(log_probs) => map!(Common, |log_probs, pulls| float: exp(log_probs) * -pulls)?.evaluate()?,
            };
            elsewhere.scatter_add_(dim, indices, pulls)
        },
        // No gradient, but an edge, which second gradients follow.
        log_probs: | | Vec::new(),
    }
}

/// `-values * shares / total`, in which a share of 0 hides even an infinite value.
fn weighted_losses(values: &Tensor, shares: &Tensor, total: TensorOrScalar) -> Result<Tensor> {
    map!(Common, |values, shares, total| float: quotient(choose(eq(shares, 0.0), 0.0, -values * shares), total))?
        .evaluate()
}

/// A checked input with a score for each class.
struct Classes<'a> {
    input: &'a Tensor,
    dim: usize,
    count: usize,
    /// In a shape that broadcasts to the input's.
    weight: Option<Tensor>,
}

/// Class indices as a loss uses them. The tensors have the input's shape, with size 1 for the classes.
struct Labels {
    dim: usize,
    /// The classes, with 0 for those that are ignored.
    indices: Tensor,
    /// The weight of each label's class, or 0 if it is ignored.
    shares: Tensor,
    /// 1, or 0 if it is ignored.
    counted: Tensor,
    /// What a mean divides by.
    total: Option<Tensor>,
    reduction: Reduction,
}

impl<'a> Classes<'a> {
    fn of(input: &'a Tensor, weight: Option<&Tensor>) -> Result<Self> {
        float_dtype(input)?;
        let (shape, dim) = (input.shape(), usize::from(input.dim() > 1));
        ensure!(!shape.is_empty(), Shape, "the input must have a dimension for the classes, but is 0-d");
        let count = shape[dim];
        let aligned = |weight: &Tensor| {
            same_device([input, weight])?;
            ensure!(
                weight.shape() == [count],
                Shape,
                "{count} classes cannot have weights of shape {}",
                weight.shape()
            );
            weight.view((0..shape.len()).map(|at| if at == dim { count } else { 1 }).collect::<Dims>())
        };
        Ok(Self { input, dim, count, weight: weight.map(aligned).transpose()? })
    }

    fn labels(&self, target: &Tensor, ignored: i64, reduction: Reduction) -> Result<Labels> {
        same_device([self.input, target])?;
        let (dtype, mut shape) = (target.dtype(), self.input.shape());
        ensure!(matches!(dtype, DType::Int64 | DType::UInt8), DType, "class indices must be int64, not {dtype}");
        shape.remove(self.dim);
        ensure!(
            target.shape() == shape || (shape.is_empty() && target.shape() == [1]),
            Shape,
            "an input of shape {} needs class indices of shape {shape}, not {}",
            self.input.shape(),
            target.shape()
        );
        shape.insert(self.dim, 1);
        let (label, wide) = (target.long()?.reshape(&shape)?, self.input.dtype().widened());
        let indices = map!(Common, |label, ignored| int: choose(eq(label, ignored), int(0), label))?.evaluate()?;
        let counted = map!(Common, |label, ignored| int: truth(ne(label, ignored)))?.evaluate_as(wide)?;
        let shares = match &self.weight {
            None => counted.clone(),
            Some(weight) => {
                same_dtype([self.input, weight])?;
                let is_trained = weight.requires_grad() && is_grad_enabled();
                ensure!(!is_trained, Autograd, "the weights of class indices can have no gradient; detach them");
                (weight.expand(self.input.shape())?.gather(self.dim, &indices)? * &counted)?
            }
        };
        let total = (reduction == Reduction::Mean).then(|| shares.sum()).transpose()?;
        Ok(Labels { dim: self.dim, indices, shares, counted, total, reduction })
    }

    /// The weighted sum of `terms` over the classes.
    fn total(&self, terms: Tensor) -> Result<Tensor> {
        weighted(terms, self.weight.as_ref())?.sum_with(SumOptions::new().dim(self.dim))
    }

    fn against_probabilities(&self, target: &Tensor, smoothing: f64, reduction: Reduction) -> Result<Tensor> {
        ensure!(
            target.is_floating_point(),
            DType,
            "a target in the input's shape holds probabilities, not {}",
            target.dtype()
        );
        let dtype = self.input.dtype().promote(target.dtype());
        let mut target = widened(target)?;
        if smoothing > 0.0 {
            target = ((target * (1.0 - smoothing))? + smoothing / self.count as f64)?;
        }
        reduction.apply(&self.total((widened(self.input)?.log_softmax(self.dim)? * target)?)?.neg()?, dtype)
    }

    /// The loss if each label that counts were all classes alike.
    fn against_all(&self, log_probs: &Tensor, labels: &Labels) -> Result<Tensor> {
        let losses = (self.total(widened(log_probs)?)? / -(self.count as f64))?;
        let losses = losses.masked_fill(labels.counted.eq(0)?.view(losses.shape())?, 0)?;
        match &labels.total {
            Some(total) => losses.sum()? / total,
            None => labels.reduction.apply(&losses, losses.dtype()),
        }
    }
}

impl Labels {
    fn loss(&self, input: &Tensor, log_probs: Option<&Tensor>) -> Result<Tensor> {
        let total = self.total.as_ref().map_or(TensorOrScalar::Scalar(Scalar::Int(1)), TensorOrScalar::Tensor);
        input.loss_at_labels(log_probs, self.dim, &self.indices, &self.shares, total, self.reduction)
    }
}
