//! One row of the op table: everything that is known about an op.

use super::{Kind, Value};
use crate::{Result, Scalar, autograd::Derivative, dispatch::Map, tensor::Layout};

/// An op, as the `ops!` macro declares it.
pub(crate) struct Op {
    /// PyTorch's name. Rows that share a name are overloads, and are tried in the table's order.
    pub name: &'static str,
    /// The name of the form that writes its result to its first argument. It is `name` if there is no other form.
    pub in_place_name: Option<&'static str>,
    pub params: &'static [Param],
    /// How many parameters can be given by position; the rest are keywords only.
    #[cfg(any(test, feature = "__js"))]
    pub positional: usize,
    pub returns: Returns,
    pub body: Body,
    /// With one, the op is a primitive, and one node of the graph. Without, gradients flow through the ops it calls.
    pub derivative: Option<&'static Derivative>,
    pub autocast: Option<Autocast>,
    /// Whether the in-place form gives its target the result's shape, where others refuse a target that broadcasts.
    pub grows_in_place: bool,
    /// Where JavaScript finds it: a union of the constants below. Internal rows have none.
    pub places: u8,
    #[cfg(any(test, feature = "__describe"))]
    pub about: About,
}

/// What only the generator and the tests read, and so stays out of the download.
#[cfg(any(test, feature = "__describe"))]
pub(crate) struct About {
    #[cfg(all(target_family = "wasm", feature = "__describe"))]
    pub docs: &'static str,
    pub rust_name: &'static str,
    /// The source file, which names the op's family.
    pub module: &'static str,
}

pub(crate) struct Param {
    pub name: &'static str,
    pub kind: Kind,
    /// `None` if the parameter is required.
    pub default: Option<Literal>,
}

impl Param {
    pub fn default_value(&self) -> Value {
        match self.default {
            None | Some(Literal::None) => Value::None,
            Some(Literal::Scalar(scalar)) => Value::Scalar(scalar),
            Some(Literal::Word(word)) => Value::Word(word.into()),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Returns {
    Tensor,
    List,
    /// A tuple with named fields. The last may be absent if its name ends in `?`.
    Fields(&'static [&'static str]),
}

/// What a row does, which tells the layers what they must do around it.
#[derive(Clone, Copy)]
pub(crate) enum Body {
    /// Makes its result from kernels or from other ops.
    Compute(fn(&[Value]) -> Result<Value>),
    /// Chooses a formula and its operands. The dispatcher promotes, broadcasts, and finds the destination.
    Pointwise(fn(&[Value]) -> Result<Map>),
    /// Gives a new layout, within the storage, for its first argument.
    View(fn(&[Value]) -> Result<Layout>),
    /// Gives several such layouts.
    Views(fn(&[Value]) -> Result<Vec<Layout>>),
    /// Writes to its first argument, which for the out-of-place form is a fresh copy.
    Write(fn(&[Value]) -> Result<()>),
}

/// What autocast does to an op's floating-point tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Autocast {
    /// They become the 16-bit dtype: the op is bound by multiplications, and accumulates in `float32`.
    Lower,
    /// They become `float32`: the op needs the range or the precision.
    Float32,
    /// They become the widest among them: the op wants them alike.
    Widest,
}

impl Op {
    /// `torch.name(…)`.
    pub const TORCH: u8 = 1;
    /// `tensor.name(…)`.
    pub const METHOD: u8 = 1 << 1;
    /// `tensor.name`.
    pub const PROPERTY: u8 = 1 << 2;
    /// `torch.nn.functional.name(…)`.
    pub const FUNCTIONAL: u8 = 1 << 3;
    /// `torch.linalg.name(…)`.
    pub const LINALG: u8 = 1 << 4;

    /// Whether the only form is the in-place one, as for `copy_` and `set`.
    pub fn always_in_place(&self) -> bool {
        self.name.ends_with('_') || self.in_place_name == Some(self.name)
    }

    /// Whether a pointwise row's last parameter is `inplace`, as in `nn.functional`, and is set in `args`.
    pub fn is_asked_in_place(&self, args: &[Value]) -> bool {
        matches!(
            (args.last(), self.params.last(), self.body),
            (Some(Value::Scalar(Scalar::Bool(true))), Some(Param { name: "inplace", .. }), Body::Pointwise(_))
        )
    }
}

/// The attributes that a row can have in its square brackets.
impl Op {
    /// Replaces the default places, which are `TORCH`, and `METHOD` if the first parameter is `input`.
    pub const fn at(self, places: u8) -> Self {
        Self { places, ..self }
    }

    /// Adds to the default places.
    pub const fn also(self, places: u8) -> Self {
        Self { places: self.places | places, ..self }
    }

    /// PyTorch's name, where Rust's differs: for an overload, or a word that Rust has taken.
    pub const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// Likewise for the in-place form.
    pub const fn in_place_named(self, name: &'static str) -> Self {
        Self { in_place_name: Some(name), ..self }
    }

    pub const fn autocast(self, rule: Autocast) -> Self {
        Self { autocast: Some(rule), ..self }
    }

    pub const fn grows_in_place(self) -> Self {
        Self { grows_in_place: true, ..self }
    }
}

/// A parameter's default.
#[derive(Clone, Copy)]
pub(crate) enum Literal {
    None,
    Scalar(Scalar),
    Word(&'static str),
}

/// Turns a Rust literal of any type into a [`Literal`] at compile time, where traits cannot be called.
pub(crate) struct Written<T>(pub T);

impl Written<bool> {
    pub const fn literal(self) -> Literal {
        Literal::Scalar(Scalar::Bool(self.0))
    }
}

impl Written<i64> {
    pub const fn literal(self) -> Literal {
        Literal::Scalar(Scalar::Int(self.0))
    }
}

impl Written<f64> {
    pub const fn literal(self) -> Literal {
        Literal::Scalar(Scalar::Float(self.0))
    }
}

impl Written<&'static str> {
    pub const fn literal(self) -> Literal {
        Literal::Word(self.0)
    }
}

/// Where `name` stands among `names`. For constants, so that a misspelt name fails the build.
pub(crate) const fn position(names: &[&str], name: &str) -> usize {
    let mut at = 0;
    while at < names.len() {
        // `==` on strings cannot be used in a constant.
        if names[at].eq_ignore_ascii_case(name) {
            return at;
        }
        at += 1;
    }
    panic!("a derivative names something that is neither a parameter nor a result of its row")
}
