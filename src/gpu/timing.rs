//! The GPU's side of a profile: each dispatch's shader, and when it ran, by timestamp queries.
//!
//! WebGPU stamps only the two ends of a pass, so under the profiler each dispatch has a pass to itself.

use std::{cell::RefCell, mem, sync::Arc};

use super::{
    context::{Context, Health},
    platform, readback,
    shader::Spec,
};
use crate::{
    Result,
    kernel::Readback,
    profiler::{
        EventKind, Profile,
        recorder::{self, Span, Ticket},
    },
};

/// The most that WebGPU allows in one set.
const QUERIES_PER_SET: usize = 4096;
/// Metal gives a process 32.
const MOST_SETS: usize = 16;

thread_local! {
    /// Set from the first dispatch of this thread's profile.
    static TIMER: RefCell<Option<Timer>> = const { RefCell::new(None) };
}

#[derive(Default)]
struct Timer {
    /// The health of the device that the sets belong to, which also tells that device from a later one.
    health: Arc<Health>,
    /// Two queries for each of the first `stamped` dispatches.
    sets: Vec<wgpu::QuerySet>,
    stamped: usize,
    /// The pipeline of each of `shaders`.
    pipelines: Vec<wgpu::ComputePipeline>,
    /// Their text is written after the profile, since that takes far longer than a dispatch.
    shaders: Vec<Spec>,
}

/// The two queries that time one dispatch.
pub(super) struct Stamp {
    set: wgpu::QuerySet,
    first: u32,
}

impl Stamp {
    pub fn writes(&self) -> wgpu::ComputePassTimestampWrites<'_> {
        wgpu::ComputePassTimestampWrites {
            query_set: &self.set,
            beginning_of_pass_write_index: Some(self.first),
            end_of_pass_write_index: Some(self.first + 1),
        }
    }
}

/// Begins the event of a dispatch, which does the work of the events `fused`.
pub(super) fn dispatching(spec: &Spec, fused: &[Ticket]) -> Span {
    recorder::span(|| {
        let fused = fused.iter().filter_map(|ticket| ticket.index()).collect();
        (spec.kernel.into(), EventKind::Dispatch { shader: 0, fused, gpu: None })
    })
}

/// Gives the event of a dispatch its shader, and the dispatch its queries if there are any to be had.
#[cold]
pub(super) fn stamp(event: Ticket, context: &Context, spec: &Spec, pipeline: &wgpu::ComputePipeline) -> Option<Stamp> {
    TIMER.with_borrow_mut(|timer| {
        let timer = timer.get_or_insert_with(|| Timer { health: context.health.clone(), ..Timer::default() });
        let number = timer.pipelines.iter().position(|known| known == pipeline).unwrap_or(timer.pipelines.len());
        if number == timer.pipelines.len() {
            timer.pipelines.push(pipeline.clone());
            timer.shaders.push(spec.clone());
        }
        event.amend(&mut |event| {
            if let EventKind::Dispatch { shader, .. } = &mut event.kind {
                *shader = number;
            }
        });

        let (set, first) = (2 * timer.stamped / QUERIES_PER_SET, 2 * timer.stamped % QUERIES_PER_SET);
        if context.nanoseconds_per_tick.is_none() || set == MOST_SETS || !Arc::ptr_eq(&timer.health, &context.health) {
            return None;
        }
        if first == 0 {
            let (ty, count) = (wgpu::QueryType::Timestamp, QUERIES_PER_SET as u32);
            timer.sets.push(context.device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count }));
        }
        timer.stamped += 1;
        Some(Stamp { set: timer.sets[set].clone(), first: first as u32 })
    })
}

/// Hands the driver all that has been asked for, so that each op's work falls on its own side of a profile's ends.
pub(crate) fn flush() {
    if let Some(context) = platform::existing_context() {
        // Work that fails stays put off, and its error comes with the read that needs it.
        _ = context.settle();
        context.queue.lock().submit(&context);
    }
}

/// Frees the queries.
pub(crate) fn discard() {
    if let Some(timer) = TIMER.take() {
        flush();
        timer.sets.iter().for_each(wgpu::QuerySet::destroy);
    }
}

/// Adds the shaders and the GPU's times to a profile that has been flushed.
pub(crate) fn complete(mut profile: Profile) -> impl Future<Output = Result<Profile>> {
    let asked = TIMER.with_borrow(|timer| {
        let timer = timer.as_ref()?;
        profile.shaders = timer.shaders.iter().map(Spec::source).collect();
        Some(timer.read())
    });
    async move {
        if let Some((ticks, nanoseconds_per_tick)) = asked.transpose()? {
            place(&mut profile, &ticks.await?, nanoseconds_per_tick / 1e3);
        }
        Ok(profile)
    }
}

impl Timer {
    /// The queries' values, and the length of a tick in nanoseconds.
    fn read(&self) -> Result<(Readback, f64)> {
        self.health.check()?;
        let context = platform::context()?;
        let Some(tick) = context.nanoseconds_per_tick else { return Ok((readback::read(&context, None), 0.0)) };
        let (queries, usage) = (2 * self.stamped, wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC);
        let size = 8 * queries as u64;
        let values = context.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        });
        context.queue.lock().submit_with(&context, &mut |encoder| {
            for (set, done) in self.sets.iter().zip((0..).step_by(QUERIES_PER_SET)) {
                let count = (queries - done).min(QUERIES_PER_SET) as u32;
                encoder.resolve_query_set(set, 0..count, &values, 8 * done as u64);
            }
        });
        Ok((readback::read(&context, Some((&values, 0..size))), tick.into()))
    }
}

/// Puts the GPU's times on the host's clock. WebGPU does not relate the two, so the GPU's is taken to be as early as it
/// can be with no kernel starting before its batch was submitted.
fn place(profile: &mut Profile, ticks: &[u8], microseconds_per_tick: f64) {
    let tick = |query: usize| ticks.get(8 * query..8 * query + 8).map(bytemuck::pod_read_unaligned::<i64>);
    let time = |query| Some(tick(query)?.wrapping_sub(tick(0)?) as f64 * microseconds_per_tick);
    let (mut dispatched, mut submitted, mut shift) = (0, 0, f64::MIN);
    for event in &profile.events {
        let not_yet_begun = match event.kind {
            // A dispatch is a bound too, for a profile whose submit was left out.
            EventKind::Dispatch { .. } => {
                dispatched += 1;
                dispatched - 1..dispatched
            }
            EventKind::Submit => mem::replace(&mut submitted, dispatched)..dispatched,
            _ => continue,
        };
        for began in not_yet_begun.filter_map(|dispatch| time(2 * dispatch)) {
            shift = shift.max(event.start - began);
        }
    }
    let mut query = 0;
    for event in &mut profile.events {
        if let EventKind::Dispatch { gpu, .. } = &mut event.kind {
            // A GPU may reset its counter, and then a pass seems to end before it began.
            *gpu = time(query).zip(time(query + 1)).map(|(start, end)| shift + start..shift + end.max(start));
            query += 2;
        }
    }
}
