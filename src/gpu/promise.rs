//! A value that a callback or another thread supplies, as a future that needs no particular executor.

use std::{
    future::poll_fn,
    sync::Arc,
    task::{Poll, Waker},
};

use crate::sync::Lock;

/// A function that supplies the value, and a future of it. A value that nobody awaits is dropped.
pub(super) fn promise<T>() -> (impl FnOnce(T), impl Future<Output = T>) {
    let awaited = Arc::new(Lock::new((None, None::<Waker>)));
    let supplied = awaited.clone();
    let supply = move |value| {
        let (_, waker) = std::mem::replace(&mut *supplied.lock(), (Some(value), None));
        if let Some(waker) = waker {
            waker.wake();
        }
    };
    let future = poll_fn(move |context| {
        let (value, waker) = &mut *awaited.lock();
        *waker = Some(context.waker().clone());
        value.take().map_or(Poll::Pending, Poll::Ready)
    });
    (supply, future)
}
