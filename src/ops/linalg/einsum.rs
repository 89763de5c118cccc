//! Sums of products in Einstein's notation, as a chain of matrix products from left to right.

use crate::ops::prelude::*;

ops! {
    /// Multiplies operands whose dimensions the equation names, as in `"...ij,...jk->...ik"`, and sums over the names
    /// that the result lacks. Without `->`, the result has those that come once, in alphabetical order.
    [autocast(Autocast::Lower)]
    pub fn einsum(equation: String, operands: Tensors) -> Tensor
    compute { einsum(equation, operands) }
}

/// The name of a dimension.
#[derive(Clone, Copy, PartialEq)]
enum Label {
    /// One that `...` stands for, by its distance from the last of those.
    Ellipsis(usize),
    Letter(char),
}

/// A tensor with a different label on each dimension.
struct Term {
    tensor: Tensor,
    labels: Vec<Label>,
}

fn einsum(equation: &str, operands: &[Tensor]) -> Result<Tensor> {
    let compact = equation.replace(' ', "");
    let (inputs, output) = compact.split_once("->").map_or((&*compact, None), |(left, right)| (left, Some(right)));
    let count = inputs.split(',').count();
    ensure!(count == operands.len(), Value, "\"{equation}\" takes {count} operands, but {} came", operands.len());
    let mut terms =
        inputs.split(',').zip(operands).map(|(text, operand)| Term::new(text, operand)).collect::<Result<Vec<_>>>()?;
    let sizes = broadcast_sizes(&terms)?;
    let output = output_labels(inputs, output, &sizes)?;
    if let [only] = &*terms {
        return only.summed(&|label| output.contains(label))?.arranged(&output);
    }
    // Dimensions of size 1 broadcast, which is the same as their being absent.
    for term in &mut terms {
        let shape = term.tensor.shape();
        term.labels = (0..shape.len()).filter(|&dim| shape[dim] != 1).map(|dim| term.labels[dim]).collect();
        term.tensor = term.tensor.squeeze()?;
    }
    let mut result = terms.remove(0);
    for (at, term) in terms.iter().enumerate() {
        let is_needed = |label: &Label| output.contains(label) || terms[at + 1..].iter().any(|later| later.has(label));
        result = result.contracted(term, &is_needed)?;
    }
    result.arranged(&output)
}

/// The labels of `text`, in which `...` stands for as many dimensions as `hidden` gives for the number of letters.
fn parse(text: &str, hidden: impl FnOnce(usize) -> usize) -> Result<Vec<Label>> {
    let (before, after, count) = match text.split_once("...") {
        Some((before, after)) => (before, after, hidden(before.len() + after.len())),
        None => (text, "", 0),
    };
    let is_letters = |part: &str| part.chars().all(|letter| letter.is_ascii_alphabetic());
    ensure!(is_letters(before) && is_letters(after), Value, "\"{text}\" must be letters, with at most one \"...\"");
    let hidden = (0..count).rev().map(Label::Ellipsis);
    Ok(before.chars().map(Label::Letter).chain(hidden).chain(after.chars().map(Label::Letter)).collect())
}

/// Every label, with its size.
fn broadcast_sizes(terms: &[Term]) -> Result<Vec<(Label, usize)>> {
    let mut sizes: Vec<(Label, usize)> = Vec::new();
    for term in terms {
        let shape = term.tensor.shape();
        for (&label, &size) in term.labels.iter().zip(shape.iter()) {
            match sizes.iter_mut().find(|(known, _)| *known == label) {
                None => sizes.push((label, size)),
                Some((_, known @ 1)) => *known = size,
                Some((_, known)) => ensure!(
                    size == 1 || size == *known,
                    Shape,
                    "the size {size} in {shape} does not broadcast with {known}, its size in an earlier operand"
                ),
            }
        }
    }
    Ok(sizes)
}

fn output_labels(inputs: &str, output: Option<&str>, sizes: &[(Label, usize)]) -> Result<Vec<Label>> {
    let single =
        ('A'..='Z').chain('a'..='z').filter(|&letter| inputs.chars().filter(|&seen| seen == letter).count() == 1);
    let text = output.map_or_else(|| "...".chars().chain(single).collect(), str::to_owned);
    let labels = parse(&text, |_| sizes.iter().filter(|(label, _)| matches!(label, Label::Ellipsis(_))).count())?;
    let is_sound = |(at, label)| !labels[..at].contains(label) && sizes.iter().any(|(known, _)| known == label);
    ensure!(
        labels.iter().enumerate().all(is_sound),
        Value,
        "the result \"{text}\" repeats a letter, or has one that \"{inputs}\" lacks"
    );
    Ok(labels)
}

impl Term {
    /// A repeated letter picks a diagonal.
    fn new(text: &str, operand: &Tensor) -> Result<Self> {
        let shape = operand.shape();
        let (mut tensor, mut labels) = (operand.clone(), parse(text, |letters| shape.len().saturating_sub(letters))?);
        ensure!(labels.len() == shape.len(), Shape, "\"{text}\" does not name the dimensions of {shape}");
        let repeat =
            |labels: &[Label]| (0..labels.len()).find_map(|at| Some((position(&labels[..at], &labels[at])?, at)));
        while let Some((first, second)) = repeat(&labels) {
            let sizes = tensor.shape();
            ensure!(sizes[first] == sizes[second], Shape, "\"{text}\" gives one name to different sizes of {shape}");
            tensor = tensor.diagonal_with(DiagonalOptions::new().dim1(first).dim2(second))?;
            let label = labels.remove(second);
            labels.remove(first);
            labels.push(label);
        }
        Ok(Self { tensor, labels })
    }

    fn has(&self, label: &Label) -> bool {
        self.labels.contains(label)
    }

    fn labels_where(&self, is_wanted: &dyn Fn(&Label) -> bool) -> Vec<Label> {
        self.labels.iter().copied().filter(is_wanted).collect()
    }

    fn dims(&self, labels: &[Label]) -> Dims {
        labels.iter().filter_map(|label| position(&self.labels, label)).collect()
    }

    fn summed(&self, stays: &dyn Fn(&Label) -> bool) -> Result<Self> {
        let dims = self.dims(&self.labels_where(&|label| !stays(label)));
        let tensor =
            if dims.is_empty() { self.tensor.clone() } else { self.tensor.sum_with(SumOptions::new().dim(dims))? };
        Ok(Self { tensor, labels: self.labels_where(stays) })
    }

    /// A view with one dimension for each of `labels`, which include its own. The others have size 1.
    fn arranged(&self, labels: &[Label]) -> Result<Tensor> {
        let mut missing = labels.iter().enumerate().filter(|(_, label)| !self.has(label));
        missing.try_fold(self.tensor.permute(self.dims(labels))?, |tensor, (dim, _)| tensor.unsqueeze(dim))
    }

    /// The product, summed over every label that is not needed afterwards.
    fn contracted(&self, other: &Term, is_needed: &dyn Fn(&Label) -> bool) -> Result<Self> {
        let a = self.summed(&|label| is_needed(label) || other.has(label))?;
        let b = other.summed(&|label| is_needed(label) || self.has(label))?;
        let (batch, inner) =
            (a.labels_where(&|label| b.has(label) && is_needed(label)), a.labels_where(&|label| !is_needed(label)));
        let (rows, columns) = (a.labels_where(&|label| !b.has(label)), b.labels_where(&|label| !a.has(label)));
        let labels = [&*batch, &rows, &columns].concat();
        let tensor = match inner.is_empty() {
            true => a.arranged(&labels)?.mul(b.arranged(&labels)?)?,
            false => {
                let (a, b) = (
                    a.arranged(&[&*batch, &rows, &inner].concat())?,
                    b.arranged(&[&*batch, &inner, &columns].concat())?,
                );
                contract(&a, &b, batch.len(), inner.len())?
            }
        };
        Ok(Self { tensor, labels })
    }
}

fn position(labels: &[Label], label: &Label) -> Option<usize> {
    labels.iter().position(|known| known == label)
}

/// `[…batch, …rows, …inner]` times `[…batch, …inner, …columns]`, given how many dimensions `batch` and `inner` are.
pub(super) fn contract(a: &Tensor, b: &Tensor, batch: usize, inner: usize) -> Result<Tensor> {
    let (left, right) = (a.shape(), b.shape());
    let ((outer, summed), columns) = (left.split_at(left.len() - inner), &right[batch + inner..]);
    let matrices = |tensor: &Tensor, sides: [&[usize]; 2]| {
        tensor.reshape([&left[..batch], &sides.map(|sizes| sizes.iter().product())].concat())
    };
    matrices(a, [&outer[batch..], summed])?.matmul(matrices(b, [summed, columns])?)?.view([outer, columns].concat())
}
