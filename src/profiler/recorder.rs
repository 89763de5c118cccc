//! Where the floors report to. With no profiler on, each report is one test of a flag.

use std::{
    borrow::Cow,
    cell::{Cell, RefCell},
    sync::{
        Arc, Weak,
        atomic::{AtomicU32, Ordering},
    },
};

use super::{Event, EventKind, Profile};
use crate::{Device, MemoryStats, tensor::Storage};

/// Keeps a forgotten profiler from filling the memory.
const MOST_EVENTS: usize = 250_000;

thread_local! {
    static IS_ON: Cell<bool> = const { Cell::new(false) };
    static RECORDING: RefCell<Option<Recording>> = const { RefCell::new(None) };
}

struct Recording {
    serial: u32,
    origin: f64,
    profile: Profile,
    /// The innermost span that has not ended.
    open: Option<usize>,
    /// A weak handle keeps a storage's address from being used again, but not its block.
    storages: Vec<Weak<Storage>>,
}

/// An event's name and kind.
type Report = (Cow<'static, str>, EventKind);

/// Names an event, for work that outlasts it. To any other recording it means nothing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Ticket {
    serial: u32,
    index: usize,
}

/// An event that lasts until this is dropped, and is the parent of those that begin meanwhile.
pub(crate) struct Span(pub Option<Ticket>);

#[inline]
pub(crate) fn is_on() -> bool {
    IS_ON.get()
}

pub(super) fn start() {
    static STARTED: AtomicU32 = AtomicU32::new(0);
    let serial = STARTED.fetch_add(1, Ordering::Relaxed);
    RECORDING.set(Some(Recording { serial, origin: now(), profile: Profile::default(), open: None, storages: vec![] }));
    IS_ON.set(true);
}

pub(super) fn stop() -> Profile {
    IS_ON.set(false);
    RECORDING.try_with(RefCell::take).ok().flatten().map(|recording| recording.profile).unwrap_or_default()
}

/// `act` must not report. It is `dyn`, as elsewhere here, so that the download has one copy of this.
fn with_recording(act: &mut dyn FnMut(&mut Recording)) {
    // A tensor may be freed while its thread ends.
    let _ = RECORDING.try_with(|recording| recording.borrow_mut().as_mut().map(act));
}

#[cold]
fn push((name, kind): Report, opens: bool) -> Option<Ticket> {
    let (mut ticket, mut event) = (None, Some(Event { name, parent: None, start: 0.0, duration: 0.0, kind }));
    with_recording(&mut |Recording { serial, origin, profile, open, .. }| {
        let index = profile.events.len();
        let Some(event) = event.take().filter(|_| index < MOST_EVENTS) else { return profile.dropped += 1 };
        profile.events.push(Event { parent: *open, start: now() - *origin, ..event });
        *open = if opens { Some(index) } else { *open };
        ticket = Some(Ticket { serial: *serial, index });
    });
    ticket
}

/// Reports a moment.
#[inline]
pub(crate) fn note(report: impl FnOnce() -> Report) -> Option<Ticket> {
    if is_on() { push(report(), false) } else { None }
}

#[inline]
pub(crate) fn span(report: impl FnOnce() -> Report) -> Span {
    Span(if is_on() { push(report(), true) } else { None })
}

#[inline]
pub(crate) fn scope(name: &'static str) -> Span {
    span(|| (name.into(), EventKind::Scope))
}

#[inline]
pub(crate) fn cpu_kernel(name: &'static str) -> Span {
    span(|| (name.into(), EventKind::Kernel))
}

/// Reports what an allocator has just done with a block: `reserve`, `allocate` or `free`.
#[inline]
pub(crate) fn memory(action: &'static str, device: Device, block: u64, bytes: u64, after: &MemoryStats) {
    note(|| (action.into(), EventKind::Memory { device, block, bytes, allocated_bytes: after.allocated_bytes }));
}

/// Reports that a layer of the dispatcher acts on the current op.
#[inline]
pub(crate) fn acting(layer: &'static str) {
    #[cold]
    fn add(layer: &'static str) {
        let Some(op) = innermost() else { return };
        op.amend(&mut |event| {
            if let EventKind::Op { layers, .. } = &mut event.kind {
                layers.push(layer);
            }
        });
    }
    if is_on() {
        add(layer);
    }
}

/// The innermost span, unless it may have been left out.
#[cfg(feature = "gpu")]
#[inline]
pub(crate) fn current() -> Option<Ticket> {
    if is_on() { innermost() } else { None }
}

#[cold]
fn innermost() -> Option<Ticket> {
    let mut ticket = None;
    with_recording(&mut |Recording { serial, profile, open, .. }| {
        ticket = open.filter(|_| profile.dropped == 0).map(|index| Ticket { serial: *serial, index });
    });
    ticket
}

/// A number that no other storage in this recording has.
pub(super) fn identify(storage: &Arc<Storage>) -> usize {
    with_recording(&mut |recording| {
        if recording.profile.dropped == 0 {
            recording.storages.push(Arc::downgrade(storage));
        }
    });
    Arc::as_ptr(storage).addr()
}

impl Ticket {
    /// Runs `act` on the recording that the ticket is from, if that is still going on.
    fn redeem(self, act: &mut dyn FnMut(&mut Recording)) {
        with_recording(&mut |recording| {
            if recording.serial == self.serial {
                act(recording);
            }
        });
    }

    /// Its event's index, if that is in this thread's recording.
    #[cfg(feature = "gpu")]
    pub fn index(self) -> Option<usize> {
        let mut index = None;
        self.redeem(&mut |_| index = Some(self.index));
        index
    }

    pub fn amend(self, change: &mut dyn FnMut(&mut Event)) {
        self.redeem(&mut |recording| change(&mut recording.profile.events[self.index]));
    }

    /// Makes its event last until now.
    #[cold]
    pub fn end(self) {
        self.redeem(&mut |Recording { origin, profile, open, .. }| {
            let event = &mut profile.events[self.index];
            event.duration = now() - *origin - event.start;
            if *open == Some(self.index) {
                *open = event.parent;
            }
        });
    }
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        if let Some(ticket) = self.0 {
            ticket.end();
        }
    }
}

/// The host's clock, in microseconds.
#[cfg(not(target_family = "wasm"))]
fn now() -> f64 {
    use std::{sync::LazyLock, time::Instant};
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_secs_f64() * 1e6
}

#[cfg(target_family = "wasm")]
fn now() -> f64 {
    #[wasm_bindgen::prelude::wasm_bindgen]
    extern "C" {
        #[wasm_bindgen(js_namespace = performance, js_name = now)]
        fn milliseconds() -> f64;
    }
    milliseconds() * 1e3
}
