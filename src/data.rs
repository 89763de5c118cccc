//! Batches of tensors that are in memory, as `torch.utils.data` makes from a `TensorDataset`.
//!
//! ```
//! use cresset::{Tensor, data::DataLoader};
//!
//! let loader = DataLoader::new([Tensor::randn([10, 3])?, Tensor::zeros([10])?], 4)?.shuffle(true);
//! for batch in &loader {
//!     let [inputs, targets] = batch?;
//!     assert_eq!(inputs.size(0)?, targets.size(0)?);
//! }
//! assert_eq!(loader.len(), 3);
//! # Ok::<(), cresset::Error>(())
//! ```

use std::ops::Range;

use crate::{Generator, Result, Tensor, options::RandpermOptions};

/// Cuts `N` tensors into batches along their first dimension. Each pass over it is an epoch.
#[derive(Clone)]
#[must_use]
pub struct DataLoader<const N: usize> {
    tensors: [Tensor; N],
    samples: usize,
    batch_size: usize,
    shuffle: bool,
    drop_last: bool,
    generator: Option<Generator>,
}

impl<const N: usize> DataLoader<N> {
    /// Gives the samples in order. The tensors may be on any device, and must be equally long.
    pub fn new(tensors: [Tensor; N], batch_size: usize) -> Result<Self> {
        let lengths = tensors.each_ref().map(|tensor| tensor.shape().first().copied());
        let Some(&Some(samples)) = lengths.first().filter(|&first| lengths.iter().all(|length| length == first)) else {
            let shapes = tensors.map(|tensor| tensor.shape().to_string()).join(", ");
            bail!(Shape, "DataLoader: the tensors must have one first size, but their shapes are {shapes}");
        };
        ensure!(batch_size > 0, Value, "DataLoader: the batch size cannot be 0");
        Ok(Self { tensors, samples, batch_size, shuffle: false, drop_last: false, generator: None })
    }

    /// Whether each epoch has a new random order.
    pub fn shuffle(self, shuffle: bool) -> Self {
        Self { shuffle, ..self }
    }

    /// Whether to leave out a last batch that is not full.
    pub fn drop_last(self, drop_last: bool) -> Self {
        Self { drop_last, ..self }
    }

    /// Where the order comes from, instead of the default generator.
    pub fn generator(self, generator: &Generator) -> Self {
        Self { generator: Some(generator.clone()), ..self }
    }

    /// The number of batches in an epoch.
    pub fn len(&self) -> usize {
        if self.drop_last { self.samples / self.batch_size } else { self.samples.div_ceil(self.batch_size) }
    }

    /// Whether an epoch has no batch.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The batches of one epoch. They are copies.
    pub fn iter(&self) -> Batches<'_, N> {
        let options = RandpermOptions::new().generator(self.generator.as_ref());
        let order =
            if self.shuffle { Tensor::randperm_with(self.samples, options) } else { Tensor::arange(self.samples) };
        Batches { loader: self, order, left: 0..self.len() }
    }
}

impl<'a, const N: usize> IntoIterator for &'a DataLoader<N> {
    type Item = Result<[Tensor; N]>;
    type IntoIter = Batches<'a, N>;

    fn into_iter(self) -> Batches<'a, N> {
        self.iter()
    }
}

/// The batches of one epoch.
pub struct Batches<'a, const N: usize> {
    loader: &'a DataLoader<N>,
    order: Result<Tensor>,
    left: Range<usize>,
}

impl<const N: usize> Batches<'_, N> {
    fn batch(&self, number: usize) -> Result<[Tensor; N]> {
        let DataLoader { tensors, samples, batch_size, .. } = self.loader;
        let start = number * batch_size;
        let rows = self.order.clone()?.narrow(0, start, (samples - start).min(*batch_size))?;
        let mut batch = tensors.clone();
        for tensor in &mut batch {
            *tensor = tensor.index_select(0, &rows)?;
        }
        Ok(batch)
    }
}

impl<const N: usize> Iterator for Batches<'_, N> {
    type Item = Result<[Tensor; N]>;

    fn next(&mut self) -> Option<Self::Item> {
        self.left.next().map(|number| self.batch(number))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl<const N: usize> ExactSizeIterator for Batches<'_, N> {}
