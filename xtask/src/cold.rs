//! Has the release wasm's cold code optimised for size, and only its kernels and each op's common path for speed.
//!
//! rustc has one level for a whole crate, but LLVM can be told a function's own, by its symbol.

use std::{
    path::{self, Path},
    process::Command,
};

use anyhow::Result;
use rustc_demangle::demangle;

use crate::shell::{self, Run};

/// A function is cold if its name, with its type arguments, has one of these and none of [`HOT`].
const COLD: [&str; 12] = [
    "cresset::amp",
    "cresset::autograd",
    "cresset::export",
    "cresset::gpu",
    "cresset::io",
    "cresset::ops",
    "cresset::optim",
    "cresset::print",
    "cresset::profiler",
    "cresset::wasm",
    "serde_json",
    "wgpu",
];
/// A `FORMULA` holds the CPU's loops, wherever it is written.
const HOT: [&str; 9] = [
    "FORMULA",
    "cresset::cpu",
    "cresset::io::checksum",
    "cresset::io::elements",
    "cresset::ops::pointwise",
    "cresset::profiler::recorder",
    "cresset::wasm::call::",
    "cresset::wasm::decode",
    "cresset::wasm::slots",
];

/// Runs `compile`, a `cargo rustc … --`, just far enough to learn its symbols.
/// Gives the argument that marks the cold ones.
pub fn marking(mut compile: Command, variant: &str) -> Result<String> {
    let folder = path::absolute(shell::target().join("package").join(variant))?;
    let (code, flags) = (folder.join("symbols.ll"), folder.join("cold.flags"));
    // Cargo remembers only the crate's last compilation, so this one must not run for nothing.
    let sources = ["src", "shaders", "xtask/src", "Cargo.toml", "Cargo.lock"].map(Path::new);
    shell::unless_current(&folder.join("cold.stamp"), &sources, || {
        compile.args(["-Copt-level=0", "-Zno-link"]).arg(format!("--emit=llvm-ir={}", code.display())).run()?;
        shell::write(&flags, flags_for(&String::from_utf8(shell::read(&code)?)?))
    })?;
    Ok(format!("@{}", flags.display()))
}

fn flags_for(code: &str) -> String {
    let symbols = code.lines().filter_map(|line| line.strip_prefix("define ")?.split(['@', '(']).find(is_cold));
    let lines = symbols.flat_map(|symbol| {
        ["optsize", "minsize"].map(|attribute| format!("-Cllvm-args=-force-attribute={symbol}:{attribute}\n"))
    });
    lines.collect()
}

fn is_cold(symbol: &&str) -> bool {
    let name = format!("{:#}", demangle(symbol));
    COLD.iter().any(|part| name.contains(part)) && !HOT.iter().any(|part| name.contains(part))
}
