//! What all pointwise ops share: type promotion, broadcasting, and the choice of device and layout.

use smallvec::SmallVec;

use super::{execute::check_fits, overlap};
use crate::{
    DType, Device, Dims, Result, Scalar, Tensor,
    cpu::small,
    kernel::{Formula, Input},
    table::TensorOrScalar,
    tensor::{Layout, Promotion, Window},
};

/// `map!(Common, |a, b| float: a + b, int: add(a, b))` is a `Result<Map>` of the [`Formula`] over the variables `a` and
/// `b`, each of which is a [`Term`]. The first word is a [`Promote`].
macro_rules! map {
    ($promote:ident, |$($operand:ident),+| $($expressions:tt)+) => {{
        let mut map = $crate::dispatch::Map::new(
            $crate::dispatch::Promote::$promote,
            formula!(|$($operand),+| $($expressions)+),
        );
        $($crate::dispatch::Term::join(&$operand, &mut map);)+
        $crate::Result::Ok(map)
    }};
}

/// How the dtype of the result follows from the common dtype of the operands.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Promote {
    /// It is that dtype.
    Common,
    /// Integers become `float32` first.
    Float,
    /// It is `bool`.
    Predicate,
}

/// A formula with its operands.
pub(crate) struct Map {
    promote: Promote,
    formula: &'static Formula,
    operands: SmallVec<[Held; 3]>,
    promotion: Promotion,
}

/// An operand as a map holds it: far smaller than an [`Input`], since a map is moved several times on its way.
enum Held {
    Tensor(Tensor),
    Scalar(Scalar),
}

/// The operands as they are at one moment, on their way to the form that the kernel takes.
struct Inputs(SmallVec<[Input; 3]>);

/// An operand of a formula. Tensors and `Operand` arguments take part in type promotion, and plain numbers do not.
pub(crate) trait Term {
    fn join(&self, map: &mut Map);
}

/// A tensor, such as a mask, that does not take part in type promotion.
pub(crate) struct Unpromoted<'a>(pub &'a Tensor);

impl<T: Term> Term for &T {
    fn join(&self, map: &mut Map) {
        T::join(self, map);
    }
}

impl Term for Tensor {
    fn join(&self, map: &mut Map) {
        self.with_window(|window| map.promotion.tensor(window.dtype, window.layout.rank()));
        Unpromoted(self).join(map);
    }
}

impl Term for Unpromoted<'_> {
    fn join(&self, map: &mut Map) {
        map.push(Held::Tensor(self.0.clone()));
    }
}

impl Term for TensorOrScalar<'_> {
    fn join(&self, map: &mut Map) {
        match *self {
            Self::Tensor(tensor) => tensor.join(map),
            Self::Scalar(scalar) => {
                map.promotion.scalar(scalar);
                scalar.join(map);
            }
        }
    }
}

macro_rules! constants {
    ($($type:ty),+) => {$(
        impl Term for $type {
            fn join(&self, map: &mut Map) {
                map.push(Held::Scalar((*self).into()));
            }
        }
    )+};
}

constants!(Scalar, f64, i64, bool);

impl Map {
    pub fn new(promote: Promote, formula: &'static Formula) -> Self {
        Self { promote, formula, operands: SmallVec::new(), promotion: Promotion::default() }
    }

    #[inline(never)]
    fn push(&mut self, operand: Held) {
        self.operands.push(operand);
    }

    /// The dtype that the operands are converted to.
    pub fn common_dtype(&self) -> DType {
        let common = self.promotion.result();
        if self.promote == Promote::Float { common.or_float() } else { common }
    }

    fn result_dtype(&self) -> DType {
        if self.promote == Promote::Predicate { DType::Bool } else { self.common_dtype() }
    }

    /// The result in a new tensor, whose dimensions lie in memory in the same order as the operands'.
    pub fn evaluate(&mut self) -> Result<Tensor> {
        self.evaluate_as(self.result_dtype())
    }

    /// Like [`Map::evaluate`], with the result converted to `dtype` as it is stored.
    pub fn evaluate_as(&mut self, dtype: DType) -> Result<Tensor> {
        self.evaluate_small(dtype).map_or_else(|| self.evaluate_any(dtype), Ok)
    }

    /// The short way for a few CPU tensors that are small, contiguous and alike, where the long one is most of the
    /// cost.
    fn evaluate_small(&self, dtype: DType) -> Option<Tensor> {
        if dtype != self.common_dtype() || self.operands.len() > small::MAX_OPERANDS {
            return None;
        }
        let (mut runs, mut shape) = ([const { small::Run::Absent }; _], None);
        for (run, operand) in runs.iter_mut().zip(&self.operands) {
            *run = match operand {
                Held::Scalar(scalar) => small::Run::Repeated(*scalar),
                Held::Tensor(tensor) => tensor.with_window(|window| {
                    let shape = shape.get_or_insert_with(|| window.shape().clone());
                    small::Run::of(window).filter(|_| window.dtype == dtype && shape == window.shape())
                })?,
            };
        }
        small::map(&self.formula.cpu, dtype, &shape?, &runs).map(Tensor::from_window)
    }

    #[inline(never)]
    fn evaluate_any(&self, dtype: DType) -> Result<Tensor> {
        let mut inputs = self.inputs();
        let shape = inputs.shape()?;
        let device = inputs.windows().map(Window::device).find(|&device| device != Device::Cpu).unwrap_or_default();
        self.prepare(&mut inputs, &shape, device)?;
        let layout = Layout::following(&shape, inputs.windows().map(|window| &window.layout))?;
        let out = Window::allocate(layout, dtype, device)?;
        self.launch(&inputs, &out)?;
        Ok(Tensor::from_window(out))
    }

    /// Writes the result to `out`, which may be an operand. It counts no version: that is for the row that calls it.
    pub fn evaluate_into(&mut self, out: &Window) -> Result<()> {
        let mut inputs = self.inputs();
        check_fits(&Dims::broadcast(&inputs.shape()?, out.shape())?, self.result_dtype(), out)?;
        overlap::check_target(out)?;
        for input in &mut inputs.0 {
            if let Input::Window(window) = input
                && window.shares_storage(out)
                && (window.layout != out.layout || window.dtype != out.dtype || out.layout.may_overlap_itself())
                && let Some(copy) = overlap::copy_if_in_the_way(window, out)?
            {
                *window = copy;
            }
        }
        self.prepare(&mut inputs, out.shape(), out.device())?;
        self.launch(&inputs, out)
    }

    fn inputs(&self) -> Inputs {
        let mut inputs = Inputs(SmallVec::new());
        for operand in &self.operands {
            inputs.0.push(match operand {
                Held::Tensor(tensor) => Input::Window(tensor.window()),
                Held::Scalar(scalar) => Input::Scalar(*scalar),
            });
        }
        inputs
    }

    /// Gives every operand the form that the kernel takes.
    fn prepare(&self, inputs: &mut Inputs, shape: &Dims, device: Device) -> Result<()> {
        let common = self.common_dtype();
        let loops = &self.formula.cpu;
        let is_defined = if common.is_floating_point() { loops.has_float() } else { loops.has_int() };
        ensure!(is_defined, DType, "it is not defined for {common}");
        // Kernels compute 16-bit floats in `float32`, but `half(0.1) == 0.1` must hold.
        let rounds_first = self.promote == Promote::Predicate && common != common.widened();
        for input in &mut inputs.0 {
            if let Input::Window(window) = input
                && window.device() != device
            {
                ensure!(
                    window.device() == Device::Cpu && window.layout.rank() == 0,
                    Device,
                    "the tensors must be on one device, but one of shape {} is on the {} and another on the {device}",
                    window.shape(),
                    window.device()
                );
                *input = Input::Scalar(window.scalar()?);
            }
            match input {
                Input::Scalar(scalar) if rounds_first => *scalar = scalar.rounded_to(common),
                Input::Scalar(_) => {}
                Input::Window(window) => {
                    if rounds_first && window.dtype != common {
                        *window = window.copied(common)?;
                    }
                    if window.shape() != shape {
                        window.layout = window.layout.broadcast_to(shape)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn launch(&self, inputs: &Inputs, out: &Window) -> Result<()> {
        out.backend()?.map(self.formula, self.common_dtype().widened(), &inputs.0, out)
    }
}

impl Inputs {
    fn windows(&self) -> impl Iterator<Item = &Window> + Clone {
        self.0.iter().filter_map(|input| if let Input::Window(window) = input { Some(window) } else { None })
    }

    fn shape(&self) -> Result<Dims> {
        let mut shapes = self.windows().map(Window::shape);
        let mut shape = shapes.next().cloned().unwrap_or_default();
        for next in shapes {
            if shape != *next {
                shape = Dims::broadcast(&shape, next)?;
            }
        }
        Ok(shape)
    }
}
