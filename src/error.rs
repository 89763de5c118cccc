//! The one error type, and the macros that raise it.

use std::fmt;

/// The result of anything in cresset that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Sizes that do not fit together.
    Shape,
    /// A dtype that the op does not take.
    DType,
    /// An index or a dimension out of range.
    Index,
    /// Any other bad argument.
    Value,
    /// Tensors on the wrong device, or a device that is not there.
    Device,
    /// A broken rule of automatic differentiation.
    Autograd,
    /// A file that is not what it should be.
    Format,
    /// A failure to read or write.
    Io,
    /// A JavaScript handle used after `dispose`.
    Disposed,
    /// Something that PyTorch does and cresset, or this device, does not.
    Unsupported,
    /// An allocation that cannot be met.
    OutOfMemory,
    /// A GPU that has gone away.
    DeviceLost,
}

impl ErrorKind {
    /// The kind's name, as in JavaScript's `CressetError.code`.
    pub fn code(self) -> &'static str {
        match self {
            Self::Shape => "shape",
            Self::DType => "dtype",
            Self::Index => "index",
            Self::Value => "value",
            Self::Device => "device",
            Self::Autograd => "autograd",
            Self::Format => "format",
            Self::Io => "io",
            Self::Disposed => "disposed",
            Self::Unsupported => "unsupported",
            Self::OutOfMemory => "out-of-memory",
            Self::DeviceLost => "device-lost",
        }
    }
}

/// An error that names the op, the rule it enforces and what came instead.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    op: Option<&'static str>,
    message: String,
}

impl Error {
    /// An error of your own, for example from a hook or a module.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, op: None, message: message.to_string() }))
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What went wrong, without the op's name.
    pub(crate) fn message(&self) -> &str {
        &self.0.message
    }

    /// Blames `op`. Applied on the way out, so the name that stays is the one the user called.
    #[cold]
    pub(crate) fn in_op(mut self, op: &'static str) -> Self {
        self.0.op = Some(op);
        self
    }

    /// Blames `op` unless another is blamed.
    #[cold]
    pub(crate) fn or_in_op(mut self, op: &'static str) -> Self {
        self.0.op.get_or_insert(op);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(op) = self.0.op {
            write!(f, "{op}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({} error)", self.0.kind.code())
    }
}

impl std::error::Error for Error {}

/// `error!(Shape, "cannot view {shape} as {size:?}")` is an [`Error`] of that kind.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns an [`error!`].
macro_rules! bail {
    ($($error:tt)+) => { return Err(error!($($error)+)) };
}

/// Returns an [`error!`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        match $condition {
            true => {}
            false => bail!($($error)+),
        }
    };
}
