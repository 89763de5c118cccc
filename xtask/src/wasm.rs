//! Compiles the crate to wasm, and makes its JavaScript glue.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use wasm_bindgen_cli_support::Bindgen;

use crate::{
    shell::{self, Run},
    tools::{self, WASM_TARGET},
};

/// The file for every engine, and the one for those with relaxed SIMD. `pkg/src/loader.ts` picks.
pub const BASELINE: &str = "cresset.wasm";
pub const RELAXED: &str = "cresset-relaxed.wasm";
pub const GLUE: [&str; 2] = ["core.js", "core.d.ts"];

/// Compiles without optimisation, and with the export that describes the op table.
pub fn compile_describing(gpu: bool) -> Result<PathBuf> {
    compile("dev", "__describe", gpu, "+simd128")
}

/// Fills `folder` with the glue and both wasm files, all from one unoptimised build.
pub fn bind_quickly(compiled: &Path, folder: &Path) -> Result<()> {
    shell::unless_current(&folder.join("stamp"), &[compiled], || {
        let wasm = shell::read(bindgen(compiled, folder, true)?)?;
        [BASELINE, RELAXED].into_iter().try_for_each(|name| shell::write(folder.join(name), &wasm))
    })
}

/// Fills `folder` with the glue and both wasm files, as they are published.
pub fn release(gpu: bool, folder: &Path) -> Result<()> {
    let inputs = ["src", "shaders", "Cargo.toml", "Cargo.lock", "xtask/src/wasm.rs"].map(Path::new);
    // Both builds have one place in cargo's output, so cargo alone would never find them current.
    shell::unless_current(&folder.join("stamp"), &inputs, || {
        let baseline_glue = optimised(gpu, "+simd128", &folder.join(BASELINE))?;
        let relaxed_glue = optimised(gpu, "+simd128,+relaxed-simd", &folder.join(RELAXED))?;
        ensure!(baseline_glue == relaxed_glue, "the two wasm files need different glue, but the package has one");
        Ok(())
    })
}

/// Makes the file `out`, and returns the glue that it needs.
fn optimised(gpu: bool, target_features: &str, out: &Path) -> Result<Vec<u8>> {
    let folder = out.with_file_name("");
    let bound = bindgen(&compile("wasm", "__js", gpu, target_features)?, &folder, false)?;
    tools::npm_tool("binaryen/bin/wasm-opt -O2 --strip-debug --strip-producers").arg(bound).arg("-o").arg(out).run()?;
    shell::read(folder.join(GLUE[0]))
}

/// Only this crate's code depends on the target features, so they are not given to its dependencies, which build once.
fn compile(profile: &str, feature: &str, gpu: bool, target_features: &str) -> Result<PathBuf> {
    let features = format!("--no-default-features --features {feature}{}", if gpu { ",gpu" } else { "" });
    tools::wasm_cargo(&format!("rustc --package cresset --lib --crate-type cdylib --profile {profile} {features}"))?
        .args(["--", &format!("-Ctarget-feature={target_features}")])
        .run()?;
    Ok(shell::target().join(WASM_TARGET).join(if profile == "dev" { "debug" } else { profile }).join("cresset.wasm"))
}

/// Writes the glue to `folder`, and returns the path of the wasm that goes with it.
fn bindgen(compiled: &Path, folder: &Path, keep_names: bool) -> Result<PathBuf> {
    Bindgen::new()
        .input_path(compiled)
        .out_name("core")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .remove_name_section(!keep_names)
        .generate(folder)?;
    Ok(folder.join("core_bg.wasm"))
}
