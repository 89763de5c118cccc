//! Prints tensors as PyTorch does with its default options.

use std::fmt;

use crate::{DType, Device, Result, Scalar, Tensor, mode::Modes};

const PREFIX: &str = "tensor(";
const PRECISION: usize = 4;
const LINE_WIDTH: usize = 80;
/// A tensor with more elements shows only [`EDGE_ITEMS`] at each end of each dimension.
const THRESHOLD: usize = 1000;
const EDGE_ITEMS: usize = 3;

/// A CPU tensor's elements, and of a GPU tensor, which cannot be read without waiting, only its shape.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (is_shown, is_empty) = (self.device() == Device::Cpu, self.numel() == 0);
        let sizes: Vec<String> = self.shape().iter().map(usize::to_string).collect();
        let is_implied = match self.dtype() {
            DType::Float32 => is_shown,
            DType::Int64 | DType::Bool => is_shown && !is_empty,
            _ => false,
        };
        let suffixes = [
            (!is_shown).then(|| format!("device='{}'", self.device())),
            (!is_shown || (is_empty && self.dim() != 1))
                .then(|| format!("size=({}{})", sizes.join(", "), if sizes.len() == 1 { "," } else { "" })),
            (!is_implied).then(|| format!("dtype=torch.{}", self.dtype())),
            match self.grad_fn() {
                Some(node) => Some(format!("grad_fn={node:?}")),
                None => self.requires_grad().then(|| "requires_grad=True".to_owned()),
            },
        ];
        let mut text = PREFIX.to_owned();
        match is_shown {
            true if is_empty => text += "[]",
            true => text += &elements(self).unwrap_or_else(|error| format!("<{error}>")),
            false => text += "...",
        }
        let mut line = text.rsplit('\n').next().map_or(0, str::len) + 2;
        for suffix in suffixes.into_iter().flatten() {
            let fits = line + suffix.len() + 2 <= LINE_WIDTH;
            line = suffix.len() + if fits { line + 2 } else { PREFIX.len() };
            text += &if fits { format!(", {suffix}") } else { format!(",\n{:1$}{suffix}", "", PREFIX.len()) };
        }
        write!(f, "{text})")
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn elements(tensor: &Tensor) -> Result<String> {
    let _mode = Modes::BARE.enter();
    let is_cut: Vec<bool> =
        tensor.shape().iter().map(|&size| tensor.numel() > THRESHOLD && size > 2 * EDGE_ITEMS).collect();
    // The ends of a dimension are two runs, which an added dimension steps between.
    let mut window = tensor.window();
    let mut shape = window.shape().clone();
    for dim in (0..shape.len()).rev().filter(|&dim| is_cut[dim]) {
        let layout = &mut window.layout;
        let jump = (shape[dim] - EDGE_ITEMS) * layout.strides[dim];
        (layout.shape[dim], shape[dim]) = (EDGE_ITEMS, 2 * EDGE_ITEMS);
        layout.shape.insert(dim, 2);
        layout.strides.insert(dim, jump);
    }
    let shown = Tensor::from_window(window);
    let (texts, width) = match tensor.dtype() {
        DType::Bool => {
            aligned(shown.values_now::<bool>()?.iter().map(|&flag| if flag { "True" } else { "False" }.into()))
        }
        dtype if dtype.is_floating_point() => floats(&shown.values_now()?),
        _ => aligned(shown.values_now::<i64>()?.iter().map(i64::to_string)),
    };
    let texts: Vec<String> = texts.iter().map(|text| format!("{text:>width$}")).collect();
    Ok(nest(&texts, &shape, &is_cut, width, PREFIX.len()))
}

fn aligned(texts: impl Iterator<Item = String>) -> (Vec<String>, usize) {
    let texts: Vec<String> = texts.collect();
    let width = texts.iter().map(String::len).max().unwrap_or(1);
    (texts, width)
}

/// One notation for all, and their width. Zeros, NaN and infinities have no say in either.
fn floats(values: &[f64]) -> (Vec<String>, usize) {
    let telling = || values.iter().copied().filter(|value| value.is_finite() && *value != 0.0);
    let (least, most) =
        telling().fold((f64::INFINITY, 0f64), |(least, most), value| (least.min(value.abs()), most.max(value.abs())));
    let are_whole = telling().all(|value| value == value.trunc());
    let is_scientific = most / least > 1000.0 || most > 1e8 || least < 1e-4;
    let spell = |value: f64| match value {
        _ if !value.is_finite() => Scalar::Float(value).to_string().to_ascii_lowercase(),
        _ if is_scientific => {
            let text = format!("{value:.PRECISION$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            format!("{digits}e{:+03}", exponent.parse().unwrap_or(0))
        }
        _ if are_whole => format!("{value:.0}."),
        _ => format!("{value:.PRECISION$}"),
    };
    (values.iter().copied().map(spell).collect(), aligned(telling().map(spell)).1)
}

/// Puts `texts`, which are of `shape`, in brackets that start in column `indent`.
fn nest(texts: &[String], shape: &[usize], is_cut: &[bool], width: usize, indent: usize) -> String {
    let Some((&size, inner)) = shape.split_first() else { return texts[0].clone() };
    let parts = texts.chunks(texts.len() / size).map(|part| nest(part, inner, &is_cut[1..], width, indent + 1));
    let mut parts: Vec<String> = parts.collect();
    if is_cut[0] {
        parts.insert(EDGE_ITEMS, if inner.is_empty() { " ..." } else { "..." }.to_owned());
    }
    if inner.is_empty() {
        let per_line = (LINE_WIDTH.saturating_sub(indent) / (width + 2)).max(1);
        parts = parts.chunks(per_line).map(|line| line.join(", ")).collect();
    }
    format!("[{}]", parts.join(&format!(",{}{}", "\n".repeat(inner.len().max(1)), " ".repeat(indent + 1))))
}
