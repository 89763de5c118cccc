//! Which op the kernels are working for, so that an error names what the user called, even if it comes to light later.

use std::cell::Cell;

use crate::{Result, profiler::recorder};

thread_local! {
    static CURRENT_OP: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// The op that the user called, on whose behalf kernels are now launched.
#[cfg(feature = "gpu")]
pub(crate) fn current_op() -> &'static str {
    CURRENT_OP.get().unwrap_or("cresset")
}

/// [`blamed_on`], for work that is no row of the table, and that a profile would otherwise have no name for.
pub(crate) fn on_behalf_of<T>(op: &'static str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let _span = recorder::scope(op);
    blamed_on(op, body)
}

/// Runs `body` on behalf of `op`, unless it is already part of a larger op, and blames `op` for its errors.
pub(crate) fn blamed_on<T>(op: &'static str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Restore(Option<&'static str>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT_OP.set(self.0);
        }
    }
    let outer = Restore(CURRENT_OP.get());
    CURRENT_OP.set(outer.0.or(Some(op)));
    body().map_err(|error| error.in_op(op))
}
