//! Where a tensor's memory lives.

use std::{fmt, str::FromStr};

use crate::{Error, Result};

/// Where a tensor's elements are stored and computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// Main memory and SIMD kernels.
    #[default]
    Cpu,
    /// The wgpu adapter and WGSL kernels.
    Gpu,
}

impl Device {
    /// Every device, in the order of their discriminants.
    pub(crate) const ALL: [Device; 2] = [Self::Cpu, Self::Gpu];

    pub(crate) const NAMES: [&'static str; 2] = ["cpu", "gpu"];

    /// `"cpu"` or `"gpu"`.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu),
            _ => bail!(Device, "{name:?} is not a device; use \"cpu\" or \"gpu\""),
        }
    }
}

/// What one device's caching allocator holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// Bytes in the blocks that live tensors use.
    pub allocated_bytes: u64,
    /// Bytes taken from the system: those allocated, and those cached for reuse.
    pub reserved_bytes: u64,
    /// The most that `allocated_bytes` has been.
    pub peak_allocated_bytes: u64,
    /// How many times the cache had no block, and asked the system or the driver.
    pub driver_allocations: u64,
}
