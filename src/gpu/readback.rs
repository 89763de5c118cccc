//! Reads: the only place where the host waits for the GPU, and so where the GPU's errors come out.
//!
//! A read is queued at the call, and finishes whether or not its future is polled.

use std::{
    ops::Range,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use super::{
    allocator::Purpose,
    context::{Context, Health, Loan},
    platform::{self, Shared},
    promise::promise,
    queue::FAULT_BYTES,
};
use crate::{
    Error, ErrorKind, Result,
    kernel::Readback,
    profiler::{EventKind, recorder},
};

/// Some bytes of a buffer, or with `None` no bytes, once all the work queued so far is done.
pub(super) fn read(context: &Shared<Context>, source: Option<(&wgpu::Buffer, Range<u64>)>) -> Readback {
    let event = recorder::note(|| ("read".into(), EventKind::Read));
    let answer = start(context, source);
    Box::pin(async move {
        let bytes = answer?.await;
        event.inspect(|event| event.end());
        bytes
    })
}

/// Submits the copies for a read, and has the watcher see it through.
fn start(context: &Shared<Context>, source: Option<(&wgpu::Buffer, Range<u64>)>) -> Result<Readback> {
    context.health.check()?;
    let data = source.map(|(buffer, bytes)| Staging::new(context, buffer.clone(), bytes)).transpose()?;
    let record = context.queue.lock().fault.clone();
    let fault = Staging::new(context, record, 0..FAULT_BYTES)?;

    let mut queue = context.queue.lock();
    // With no data, it is the fault record's arrival that shows the work to be done.
    let fault = (std::mem::take(&mut queue.may_have_faulted) || data.is_none()).then_some(fault);
    queue.submit_with(context, &mut |encoder| {
        for staging in data.iter().chain(&fault) {
            staging.encode_copy(encoder);
        }
        if let Some(fault) = &fault {
            encoder.clear_buffer(&fault.source, 0, None);
        }
    });
    drop(queue);

    let (data, fault) = (data.map(Staging::fetch), fault.map(Staging::fetch));
    let driver_error = context.watcher.driver_error();
    let (owner, refusals) = (context.clone(), context.watcher.refusals.load(Relaxed));
    let result = async move {
        owner.health.check()?;
        // Nothing returns early from here on, so that each staging buffer is unmapped before it is lent again.
        let bytes = if let Some(data) = data { data.await } else { Ok(Vec::new()) };
        let record = if let Some(fault) = fault { fault.await } else { Ok(Vec::new()) };
        let driver_error = driver_error.await;
        owner.health.check()?;
        if let Some(error) = driver_error.map(|error| translate(&owner, &error)).or(owner.health.take_report()) {
            return Err(error);
        }
        // Its caller could not yet know that the work before it was refused.
        let is_spoilt = owner.watcher.refusals.load(Relaxed) != refusals;
        ensure!(!is_spoilt, Device, "the GPU refused work before this read, as an overlapping read has reported");
        let outcome = record.and_then(|record| check_fault(&owner, &record)).and(bytes);
        // A browser may announce the loss only later, and `init` must not keep the device meanwhile.
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::DeviceLost) {
            owner.health.lose("it did not answer a read");
        }
        outcome
    };

    let (deliver, delivery) = promise();
    let health = context.health.clone();
    context.watcher.spawn(Box::pin(async move { deliver(Delivery { result: result.await, health }) }));
    Ok(Box::pin(async { std::mem::replace(&mut delivery.await.result, Ok(Vec::new())) }))
}

/// The result of a read. If its future is dropped, an error in it passes to a later read.
struct Delivery {
    result: Result<Vec<u8>>,
    health: Arc<Health>,
}

impl Drop for Delivery {
    fn drop(&mut self) {
        if let Err(error) = &self.result {
            self.health.report(error.clone());
        }
    }
}

/// A mappable buffer on its way to holding the whole words around some bytes of `source`.
struct Staging {
    source: wgpu::Buffer,
    words: Range<u64>,
    wanted: Range<usize>,
    loan: Loan,
}

impl Staging {
    fn new(context: &Shared<Context>, source: wgpu::Buffer, bytes: Range<u64>) -> Result<Self> {
        let words = bytes.start & !3..bytes.end.next_multiple_of(4);
        let loan = Loan::new(context, words.end - words.start, Purpose::Readback)?;
        let wanted = (bytes.start - words.start) as usize..(bytes.end - words.start) as usize;
        Ok(Self { source, words, wanted, loan })
    }

    fn size(&self) -> u64 {
        self.words.end - self.words.start
    }

    fn encode_copy(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.copy_buffer_to_buffer(&self.source, self.words.start, &self.loan.block.buffer, 0, self.size());
    }

    /// Starts to map the buffer, whose copy has been submitted.
    fn fetch(self) -> impl Future<Output = Result<Vec<u8>>> {
        let (supply, mapped) = promise();
        self.loan.block.buffer.map_async(wgpu::MapMode::Read, ..self.size(), supply);
        async move {
            let Loan { context, block } = &self.loan;
            if mapped.await.is_err() {
                // wgpu takes a buffer whose mapping failed to be mapped still.
                context.allocator.lock().distrust_all();
                bail!(DeviceLost, "the GPU did not answer a read, and may be lost");
            }
            let bytes = self.copy_out();
            block.buffer.unmap();
            bytes
        }
    }

    fn copy_out(&self) -> Result<Vec<u8>> {
        let view = self.loan.block.buffer.get_mapped_range(..self.size());
        let view = view.map_err(|reason| error!(DeviceLost, "the GPU's answer to a read is gone: {reason}"))?;
        let (mut bytes, size) = (Vec::new(), self.wanted.len());
        ensure!(bytes.try_reserve_exact(size).is_ok(), OutOfMemory, "main memory has no room for {size} more bytes");
        platform::copy_mapped(&view, self.wanted.clone(), &mut bytes);
        Ok(bytes)
    }
}

/// A driver's error as ours. It counts as a refusal, which spoils the reads that are under way.
fn translate(context: &Context, error: &wgpu::Error) -> Error {
    context.watcher.refusals.fetch_add(1, Relaxed);
    match error {
        wgpu::Error::OutOfMemory { .. } => {
            context.allocator.lock().distrust_all();
            context.out_of_memory(format_args!("the work since the last read, whose results are not valid"))
        }
        wgpu::Error::Validation { description, .. } | wgpu::Error::Internal { description, .. } => {
            error!(Device, "the GPU refused work since the last read, whose results are not valid: {description}")
        }
    }
}

/// Decodes what `report_index` in `index.wgsl` recorded, if anything.
fn check_fault(context: &Context, record: &[u8]) -> Result<()> {
    let Ok([1, op, low, high, size]) = bytemuck::try_pod_read_unaligned::<[u32; 5]>(record) else { return Ok(()) };
    let index = i64::from(high) << 32 | i64::from(low);
    let op = context.queue.lock().ops[op as usize];
    ensure!(
        index != crate::kernel::FAILED_CHECK,
        Value,
        "an argument holds values that are not allowed or do not fit the others, as the GPU found when it ran {op}"
    );
    bail!(Index, "index {index} is out of range for a dimension of size {size}, as the GPU found when it ran {op}")
}
