//! What a program works out on the host: sizes, and Python's arithmetic on them.

use std::cmp::Ordering;

use crate::{DType, Result, Scalar, Tensor, table::Value, tensor::wrap_dim};

/// A function that gives a number, and that no row of the op table stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum HostOp {
    Size,
    Stride,
    Numel,
    StorageOffset,
    IsContiguous,
    Item,
    Assert,
    Choose,
    Identity,
    Not,
    Negate,
    Abs,
    ToFloat,
    Sqrt,
    Trunc,
    Floor,
    Ceil,
    Round,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
    Max,
    Min,
    And,
    Or,
    ShiftLeft,
    ShiftRight,
    /// Whether the order of two numbers is, or is not, this one.
    Ordered(Ordering, bool),
}

impl HostOp {
    /// From the last part of a target's name, without leading underscores, or from the name of a SymPy class.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "sym_size" => Self::Size,
            "sym_stride" => Self::Stride,
            "sym_numel" => Self::Numel,
            "sym_storage_offset" => Self::StorageOffset,
            "sym_is_contiguous" => Self::IsContiguous,
            "item" | "local_scalar_dense" => Self::Item,
            "assert_scalar" => Self::Assert,
            "sym_ite" => Self::Choose,
            "pos" | "Integer" | "Identity" => Self::Identity,
            "sym_not" => Self::Not,
            "neg" => Self::Negate,
            "abs" => Self::Abs,
            "sym_float" | "ToFloat" => Self::ToFloat,
            "sym_sqrt" => Self::Sqrt,
            "trunc" | "sym_int" | "TruncToInt" => Self::Trunc,
            "floor" | "FloorToInt" => Self::Floor,
            "ceil" | "CeilToInt" => Self::Ceil,
            "round" | "RoundToInt" => Self::Round,
            "add" | "sym_sum" | "Add" => Self::Add,
            "sub" => Self::Subtract,
            "mul" | "Mul" => Self::Multiply,
            "truediv" | "Rational" | "IntTrueDiv" | "FloatTrueDiv" => Self::Divide,
            "floordiv" | "FloorDiv" | "CleanDiv" => Self::FloorDivide,
            "mod" | "Mod" | "PythonMod" => Self::Modulo,
            "pow" | "Pow" | "PowByNatural" | "FloatPow" => Self::Power,
            "sym_max" | "Max" => Self::Max,
            "sym_min" | "Min" => Self::Min,
            "and_" => Self::And,
            "or_" => Self::Or,
            "lshift" => Self::ShiftLeft,
            "rshift" => Self::ShiftRight,
            "eq" | "ne" => Self::Ordered(Ordering::Equal, name == "eq"),
            "lt" | "ge" => Self::Ordered(Ordering::Less, name == "lt"),
            "gt" | "le" => Self::Ordered(Ordering::Greater, name == "gt"),
            _ => return None,
        })
    }

    pub fn apply(self, args: &[Value]) -> Result<Scalar> {
        let result = match (self, args) {
            (Self::Assert, [condition, Value::Word(claim)]) => {
                ensure!(is_true(condition)?, Shape, "the inputs break an assumption of the export: {claim}");
                Some(true.into())
            }
            (Self::Choose, [condition, Value::Scalar(a), Value::Scalar(b)]) => {
                Some(*if is_true(condition)? { a } else { b })
            }
            (_, [Value::Tensor(tensor), rest @ ..]) => self.of_tensor(tensor, rest)?,
            (Self::Add, [Value::Ints(terms)]) => terms.iter().try_fold(0i64, |a, &b| a.checked_add(b)).map(Scalar::Int),
            (_, [Value::Scalar(number)]) => self.of_one(*number),
            (_, [Value::Scalar(first), rest @ ..]) => {
                rest.iter().try_fold(*first, |a, b| if let Value::Scalar(b) = b { self.of_two(a, *b) } else { None })
            }
            _ => None,
        };
        result.ok_or_else(|| {
            let args: Vec<_> = args.iter().map(Value::to_string).collect();
            error!(Value, "a size cannot be worked out from {}", args.join(" and "))
        })
    }

    fn of_tensor(self, tensor: &Tensor, rest: &[Value]) -> Result<Option<Scalar>> {
        let size = match (self, rest) {
            (Self::Size | Self::Stride, [Value::Scalar(dim)]) if tensor.dim() > 0 => {
                let sizes = if self == Self::Size { tensor.shape() } else { tensor.stride() };
                sizes[wrap_dim(dim.to_i64(), tensor.dim())?]
            }
            (Self::Numel, []) => tensor.numel(),
            (Self::StorageOffset, []) => tensor.storage_offset(),
            (Self::IsContiguous, []) => return Ok(Some(tensor.is_contiguous().into())),
            (Self::Item, []) => return item(tensor).map(Some),
            _ => return Ok(None),
        };
        Ok(Some(Scalar::Int(size as i64)))
    }

    fn of_one(self, number: Scalar) -> Option<Scalar> {
        let float = number.to_f64();
        let whole = |float: f64| float.is_finite().then_some(Scalar::Int(float as i64));
        match self {
            Self::Identity => Some(number),
            Self::Not => Some((float == 0.0).into()),
            Self::Negate => Self::Multiply.of_two(number, Scalar::Int(-1)),
            Self::Abs => Self::Max.of_two(number, Self::Negate.of_one(number)?),
            Self::ToFloat => Some(float.into()),
            Self::Sqrt => Some(float.sqrt().into()),
            Self::Trunc => whole(float),
            Self::Floor => whole(float.floor()),
            Self::Ceil => whole(float.ceil()),
            Self::Round => whole(float.round_ties_even()),
            _ => None,
        }
    }

    /// Nothing on overflow or division by zero.
    fn of_two(self, a: Scalar, b: Scalar) -> Option<Scalar> {
        let (x, y, i, j) = (a.to_f64(), b.to_f64(), a.to_i64(), b.to_i64());
        let is_float = matches!(a, Scalar::Float(_)) || matches!(b, Scalar::Float(_));
        let either = |float: f64, int: Option<i64>| if is_float { Some(float.into()) } else { int.map(Scalar::Int) };
        let floored = || Some(i.checked_div(j)? - i64::from(i % j != 0 && (i < 0) != (j < 0)));
        let order = if is_float { x.partial_cmp(&y) } else { Some(i.cmp(&j)) };
        match self {
            Self::Add => either(x + y, i.checked_add(j)),
            Self::Subtract => either(x - y, i.checked_sub(j)),
            Self::Multiply => either(x * y, i.checked_mul(j)),
            Self::Divide => (y != 0.0).then(|| (x / y).into()),
            Self::FloorDivide => either((x / y).floor(), floored()),
            Self::Modulo => either(x - (x / y).floor() * y, floored().map(|q| i.wrapping_sub(q.wrapping_mul(j)))),
            Self::Power if is_float || j < 0 => Some(libm::pow(x, y).into()),
            Self::Power => i.checked_pow(j.try_into().ok()?).map(Scalar::Int),
            Self::Max => either(x.max(y), Some(i.max(j))),
            Self::Min => either(x.min(y), Some(i.min(j))),
            Self::And | Self::Or => {
                let bits = if self == Self::And { i & j } else { i | j };
                Some(if let (Scalar::Bool(_), Scalar::Bool(_)) = (a, b) { (bits != 0).into() } else { bits.into() })
            }
            Self::ShiftLeft => Self::Multiply.of_two(a, Self::Power.of_two(Scalar::Int(2), b)?),
            Self::ShiftRight => Self::FloorDivide.of_two(a, Self::Power.of_two(Scalar::Int(2), b)?),
            // NaN has no order, so only `!=` holds for it.
            Self::Ordered(wanted, is) => {
                Some(order.map_or(wanted.is_eq() && !is, |order| (order == wanted) == is).into())
            }
            _ => None,
        }
    }
}

/// Python's `bool(value)`.
pub(super) fn is_true(value: &Value) -> Result<bool> {
    match value {
        Value::Scalar(number) => Ok(number.to_f64() != 0.0),
        Value::Tensor(tensor) => Ok(item(tensor)?.to_f64() != 0.0),
        other => bail!(Value, "{other} is neither true nor false"),
    }
}

fn item(tensor: &Tensor) -> Result<Scalar> {
    ensure!(tensor.numel() == 1, Shape, "a tensor of shape {} is not one number", tensor.shape());
    Ok(match tensor.dtype() {
        DType::Bool => tensor.values_now::<bool>()?[0].into(),
        DType::Float64 => tensor.values_now::<f64>()?[0].into(),
        dtype if dtype.is_floating_point() => f64::from(tensor.values_now::<f32>()?[0]).into(),
        _ => tensor.values_now::<i64>()?[0].into(),
    })
}
