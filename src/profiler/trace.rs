//! A profile in Chrome's Trace Event Format, which Perfetto opens.
//!
//! Each event is one entry whose `args` have its `kind` and all its fields, under their names in JavaScript. The npm
//! package reads its events from those, so that they are written out in one place.

use std::fmt::{self, Display, Write};

use super::{Event, EventKind, Profile, TensorInfo};
use crate::io::json::Json;

/// The layout of `args`.
const VERSION: u32 = 1;
// The tracks, which the format knows as threads.
const HOST: u32 = 1;
const GPU: u32 = 2;

impl Profile {
    /// JSON for <https://ui.perfetto.dev>, with a track for each clock, an arrow from each dispatch to its run on the
    /// GPU, and a graph of each device's memory.
    #[cold]
    pub fn chrome_trace(&self) -> String {
        let mut trace = Trace(format!(r#"{{"cressetVersion":{VERSION},"dropped":{},"shaders":["#, self.dropped));
        for shader in &self.shaders {
            _ = write!(trace.0, "{},", Json::from(&**shader));
        }
        trace.end_list(r#"],"traceEvents":["#);
        for (track, name) in [(HOST, "Host"), (GPU, "GPU")] {
            trace.entry("M", "thread_name", track, 0.0, format_args!(r#""args":{{"name":"{name}"}}"#));
        }
        for (index, event) in self.events.iter().enumerate() {
            trace.event(index, event);
        }
        trace.end_list("]}\n");
        trace.0
    }
}

/// JSON in which each item of the open list is followed by a comma.
struct Trace(String);

impl Trace {
    fn end_list(&mut self, end: &str) {
        self.0.truncate(self.0.trim_end_matches(',').len());
        self.0 += end;
    }

    fn entry(&mut self, phase: &str, name: &str, track: u32, time: f64, rest: fmt::Arguments) {
        let name = Json::from(name);
        _ = write!(
            self.0,
            "\n{{\"ph\":\"{phase}\",\"name\":{name},\"pid\":1,\"tid\":{track},\"ts\":{time:.3},{rest}}},"
        );
    }

    fn event(&mut self, index: usize, event: &Event) {
        let Event { name, start, duration, kind, .. } = event;
        let phase = match kind {
            EventKind::Mark { .. } | EventKind::Node { .. } | EventKind::Memory { .. } => "i",
            // Reads overlap, so they cannot be slices of one track.
            EventKind::Read => "b",
            _ => "X",
        };
        let (link, parent) = (format!(r#""cat":"cresset","id":{index}"#), OrNull(event.parent.map(|at| at as u64)));
        let rest = format_args!(r#""dur":{duration:.3},{link},"args":{{"parent":{parent},"kind":{}}}"#, Fields(kind));
        self.entry(phase, name, HOST, *start, rest);
        match kind {
            EventKind::Read => self.entry("e", name, HOST, start + duration, format_args!("{link}")),
            EventKind::Dispatch { gpu: Some(ran), .. } => {
                self.entry("X", name, GPU, ran.start, format_args!(r#""dur":{:.3}"#, ran.end - ran.start));
                self.entry("s", name, HOST, *start, format_args!("{link}"));
                self.entry("f", name, GPU, ran.start, format_args!(r#"{link},"bp":"e""#));
            }
            EventKind::Memory { device, allocated_bytes, .. } => {
                self.entry("C", device.name(), HOST, *start, format_args!(r#""args":{{"bytes":{allocated_bytes}}}"#));
            }
            _ => {}
        }
    }
}

/// A kind's name, and then its fields.
struct Fields<'a>(&'a EventKind);

impl Display for Fields<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            EventKind::Scope => f.write_str(r#""scope""#),
            EventKind::Mark { tensors } => write!(f, r#""mark","tensors":[{}]"#, Tensors(tensors)),
            EventKind::Op { layers, inputs, outputs } => {
                write!(f, r#""op","layers":{layers:?},"inputs":[{}],"outputs":[{}]"#, Tensors(inputs), Tensors(outputs))
            }
            EventKind::Node { node, next } => write!(f, r#""node","node":{node},"next":{next:?}"#),
            EventKind::Backward { node } => write!(f, r#""backward","node":{node}"#),
            EventKind::Kernel => f.write_str(r#""kernel""#),
            EventKind::Dispatch { shader, fused, gpu } => {
                write!(f, r#""dispatch","shader":{shader},"fused":{fused:?},"gpu":"#)?;
                let Some(ran) = gpu else { return f.write_str("null") };
                write!(f, r#"{{"start":{:.3},"end":{:.3}}}"#, ran.start, ran.end)
            }
            EventKind::Submit => f.write_str(r#""submit""#),
            EventKind::Read => f.write_str(r#""read""#),
            EventKind::Memory { device, block, bytes, allocated_bytes } => write!(
                f,
                r#""memory","device":"{device}","block":{block},"bytes":{bytes},"allocatedBytes":{allocated_bytes}"#
            ),
        }
    }
}

struct Tensors<'a>(&'a [TensorInfo]);

impl Display for Tensors<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, tensor) in self.0.iter().enumerate() {
            let TensorInfo { dtype, device, shape, stride, storage_offset, storage, storage_bytes, .. } = tensor;
            let TensorInfo { version, requires_grad, .. } = tensor;
            let (comma, node) = (if at == 0 { "" } else { "," }, OrNull(tensor.node));
            write!(
                f,
                "{comma}{{\"dtype\":\"{dtype}\",\"device\":\"{device}\",\"shape\":{shape},\"stride\":{stride},\
                 \"storageOffset\":{storage_offset},\"storage\":{storage},\"storageBytes\":{storage_bytes},\
                 \"version\":{version},\"requiresGrad\":{requires_grad},\"node\":{node}}}"
            )?;
        }
        Ok(())
    }
}

struct OrNull(Option<u64>);

impl Display for OrNull {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(number) => number.fmt(f),
            None => f.write_str("null"),
        }
    }
}
