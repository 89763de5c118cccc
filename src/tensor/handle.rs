//! The tensor that users hold: a window, an identity and a place for history.

use std::sync::{
    Arc, OnceLock, Weak,
    atomic::{AtomicU32, Ordering},
};

use super::{DType, Device, Dims, Layout, Window};
use crate::{Result, autograd::History, sync::Lock};

/// A strided, typed window on a storage, which views share, with the history that autograd needs.
///
/// Cloning is cheap, and gives another handle to the *same* tensor, as assignment does in Python;
/// [`Tensor::deep_clone`] is PyTorch's `clone`.
///
/// ```
/// use cresset::Tensor;
///
/// let x = Tensor::arange(6)?;
/// let rows = x.view([2, 3])?;
/// rows.get(1)?.mul_(10)?;
/// assert_eq!(x.to_vec_blocking::<i64>()?, [0, 1, 2, 30, 40, 50]);
/// # Ok::<(), cresset::Error>(())
/// ```
pub struct Tensor(Arc<Shared>);

impl Clone for Tensor {
    // Ops clone in a thousand places, and a call is a quarter of the size.
    #[cfg_attr(target_family = "wasm", inline(never))]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

struct Shared {
    /// Replaced whole by in-place view ops such as `t_`, and by `set_data`.
    window: Lock<Window>,
    /// Writes are counted on the storage, but `data` and its views hide theirs from autograd by counting here.
    own_version: Option<Arc<AtomicU32>>,
    /// Empty until the tensor is a view or takes part in autograd.
    history: OnceLock<Box<Lock<History>>>,
}

/// A handle that does not keep its tensor alive.
#[derive(Clone)]
pub(crate) struct WeakTensor(Weak<Shared>);

impl WeakTensor {
    pub fn upgrade(&self) -> Option<Tensor> {
        self.0.upgrade().map(Tensor)
    }
}

impl Tensor {
    /// The size of each dimension.
    pub fn shape(&self) -> Dims {
        self.0.window.lock().layout.shape.clone()
    }

    /// The step in the storage, in elements, for each dimension.
    pub fn stride(&self) -> Dims {
        self.0.window.lock().layout.strides.clone()
    }

    /// Where the first element lies in the storage, in elements.
    pub fn storage_offset(&self) -> usize {
        self.0.window.lock().layout.offset
    }

    /// The number of dimensions.
    pub fn dim(&self) -> usize {
        self.0.window.lock().layout.rank()
    }

    /// The size of one dimension, which may be counted from the end.
    pub fn size(&self, dim: i64) -> Result<usize> {
        let shape = self.shape();
        ensure!(!shape.is_empty(), Index, "size: dimension {dim} is out of range for a 0-d tensor");
        Ok(shape[super::wrap_dim(dim, shape.len()).map_err(|error| error.in_op("size"))?])
    }

    /// The number of elements.
    pub fn numel(&self) -> usize {
        self.0.window.lock().layout.numel()
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.0.window.lock().dtype
    }

    /// Where the elements live.
    pub fn device(&self) -> Device {
        self.0.window.lock().device()
    }

    /// Whether the elements lie in row-major order without gaps.
    pub fn is_contiguous(&self) -> bool {
        self.0.window.lock().layout.is_contiguous()
    }

    /// Whether the dtype is a floating-point type.
    pub fn is_floating_point(&self) -> bool {
        self.dtype().is_floating_point()
    }

    /// Whether both are windows on one storage, so that a write to one may show in the other.
    pub fn shares_storage(&self, other: &Tensor) -> bool {
        self.window().shares_storage(&other.window())
    }

    /// Whether both are handles to one tensor, like Python's `is`.
    pub fn is(&self, other: &Tensor) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// How many in-place writes this tensor and its aliases have had.
    pub fn version(&self) -> u32 {
        self.with_version(|version| version.load(Ordering::Relaxed))
    }
}

impl Tensor {
    pub(crate) fn from_window(window: Window) -> Self {
        Self::new(window, None)
    }

    fn new(window: Window, own_version: Option<Arc<AtomicU32>>) -> Self {
        Self(Arc::new(Shared { window: Lock::new(window), own_version, history: OnceLock::new() }))
    }

    /// A tensor on `window` without history, whose writes count as this one's.
    pub(crate) fn alias(&self, window: Window) -> Self {
        Self::new(window, self.0.own_version.clone())
    }

    /// The same elements, without history, and with a version count of their own.
    pub(crate) fn uncounted_alias(&self) -> Self {
        Self::new(self.window(), Some(Arc::default()))
    }

    /// What kernels work on: the storage, layout and dtype as they are now.
    pub(crate) fn window(&self) -> Window {
        self.0.window.lock().clone()
    }

    /// Lends the window, which spares a copy. `look` may not touch this tensor.
    #[inline]
    pub(crate) fn with_window<R>(&self, look: impl FnOnce(&Window) -> R) -> R {
        look(&self.0.window.lock())
    }

    pub(crate) fn layout(&self) -> Layout {
        self.0.window.lock().layout.clone()
    }

    pub(crate) fn set_window(&self, window: Window) {
        *self.0.window.lock() = window;
    }

    pub(crate) fn bump_version(&self) {
        self.with_version(|version| version.fetch_add(1, Ordering::Relaxed));
    }

    fn with_version(&self, access: impl FnOnce(&AtomicU32) -> u32) -> u32 {
        match &self.0.own_version {
            Some(version) => access(version),
            None => access(&self.0.window.lock().storage.version),
        }
    }

    pub(crate) fn history(&self) -> Option<&Lock<History>> {
        self.0.history.get().map(|history| &**history)
    }

    pub(crate) fn history_or_new(&self) -> &Lock<History> {
        self.0.history.get_or_init(Box::default)
    }

    /// Whether this is the only handle to the tensor.
    pub(crate) fn is_unshared(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    /// Whether nothing else can see its elements.
    pub(crate) fn owns_its_memory(&self) -> bool {
        self.is_unshared() && Arc::strong_count(&self.0.window.lock().storage) == 1
    }

    pub(crate) fn downgrade(&self) -> WeakTensor {
        WeakTensor(Arc::downgrade(&self.0))
    }
}
