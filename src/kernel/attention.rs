//! The operands of attention, which never stores its scores.

use crate::tensor::Window;

/// `softmax(query × keyᵀ × scale + mask) × value`, for each of a batch of heads.
///
/// No window is empty, and all have the same batch dimensions, having been broadcast. The query, key and value have one
/// dtype, `float32` or a 16-bit float, and are at most [`Attention::WIDEST`] wide.
pub(crate) struct Attention {
    /// `[…, targets, e]`.
    pub query: Window,
    /// `[…, sources, e]`.
    pub key: Window,
    /// `[…, sources, ev]`.
    pub value: Window,
    /// `[…, targets, sources]`: floats, or `bool`, where false stands for -∞. A query that sees no key gets zeros.
    pub mask: Option<Window>,
    /// Whether a query sees only the keys up to its own position.
    pub causal: bool,
    pub scale: f64,
}

impl Attention {
    /// On the GPU, one thread loops over a whole row for each dot product.
    pub const WIDEST: usize = 8192;
}

/// What the gradients of [`Attention`] start from.
pub(crate) struct Upstream {
    /// The output's gradient, `[…, targets, ev]`.
    pub grad: Window,
    /// As the forward pass wrote them.
    pub statistics: Window,
    /// Each row of `grad` times that of the output, as `float32` `[…, targets, 1]`.
    pub delta: Window,
}
