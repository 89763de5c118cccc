//! Compiles the crate to wasm, and makes its JavaScript glue.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};
use wasm_bindgen_cli_support::Bindgen;

use crate::{
    cold,
    shell::{self, Run},
    tools::{self, WASM_TARGET},
    variants,
};

pub const GLUE: [&str; 2] = ["core.js", "core.d.ts"];

/// Rust's own standard library for wasm has no threads, and building another takes unstable flags.
const BUILD_STD: &str = "-Zbuild-std=std,panic_abort -Zbuild-std-features=optimize_for_size -Zprofile-rustflags";
const TARGET_FEATURES: &str = "-Ctarget-feature=+simd128,+relaxed-simd";
/// With atomics, these wake futures through shared memory, which not every variant has. Only one thread calls them.
const SINGLE_THREADED: [&str; 2] = ["package.js-sys", "package.wasm-bindgen"];
const LINKING: &str = "--shared-memory --import-memory --max-memory=4294967296 --no-check-features \
    --export=__wasm_init_tls --export=__tls_size --export=__tls_align --export=__tls_base --export=__heap_base";
/// Most of the code is ops, which gain nothing from inlining or unrolling but size. Kernels ask for what they need.
const LITTLE_INLINING: [&str; 3] =
    ["-Cllvm-args=-inline-threshold=20", "-Cllvm-args=-inlinehint-threshold=80", "-Cllvm-args=-unroll-runtime=false"];

/// Compiles without optimisation, threads or the GPU, and with the export that describes the op table.
pub fn compile_describing() -> Result<PathBuf> {
    tools::wasm_cargo("rustc --package cresset --lib --crate-type cdylib --no-default-features --features __describe")?
        .run()?;
    Ok(output("debug"))
}

/// Fills `folder` with the glue and the wasm files of an unoptimised build. Gives one that describes the op table.
pub fn quick(gpu: bool, folder: &Path) -> Result<PathBuf> {
    threaded("dev", "__describe", gpu, "")?.run()?;
    let compiled = output("debug");
    shell::unless_current(&folder.join("stamp"), &[&compiled], || write_variants(&bindgen(&compiled, folder)?))?;
    Ok(compiled)
}

/// Fills `folder` with the glue and the wasm files, as they are published.
pub fn release(gpu: bool, keep_names: bool, folder: &Path) -> Result<()> {
    let compile = || threaded("wasm", "__js", gpu, "-Zunstable-options -Cpanic=immediate-abort");
    let marking = cold::marking(compile()?, if gpu { "symbols" } else { "symbols-no-gpu" })?;
    compile()?.args(LITTLE_INLINING).arg(marking).run()?;
    let compiled = output("wasm");
    shell::unless_current(&folder.join("stamp"), &[&compiled], || {
        let (bound, optimised) = (bindgen(&compiled, folder)?, folder.join("optimised.wasm"));
        shorten_imports(&bound, &folder.join(GLUE[0]))?;
        // Code compresses worse once inlined.
        // The lowest addresses are the stack's far end, so sums can fold into loads.
        let passes = "-Os --converge --skip-pass=inlining-optimizing --low-memory-unused --debuginfo";
        wasm_opt(passes, &bound, &optimised)?;
        write_variants(&optimised)?;
        // Functions with like names have like code, which compresses better side by side. Deriving sorts them by size.
        let names = if keep_names { "--debuginfo" } else { "--strip-debug" };
        variants::FILES.into_iter().map(|name| folder.join(name)).try_for_each(|file| {
            wasm_opt(&format!("--reorder-functions-by-name --strip-producers {names}"), &file, &file)
        })
    })
}

fn wasm_opt(flags: &str, input: &Path, output: &Path) -> Result<()> {
    tools::npm_tool(&format!("binaryen/bin/wasm-opt {flags}")).arg(input).arg("-o").arg(output).run()
}

/// Numbers the wasm's imports. Their names end in hashes, which do not compress, and stand in both files.
fn shorten_imports(wasm: &Path, glue: &Path) -> Result<()> {
    let (mut module, mut script) = (walrus::Module::from_file(wasm)?, String::from_utf8(shell::read(glue)?)?);
    for (number, import) in module.imports.iter_mut().filter(|import| import.name.starts_with("__wbg_")).enumerate() {
        let key = format!("{}:", std::mem::replace(&mut import.name, format!("i{number}")));
        ensure!(script.contains(&key), "the glue does not define the import {key}");
        script = script.replace(&key, &format!("i{number}:"));
    }
    shell::write(glue, script)?;
    module.emit_wasm_file(wasm)
}

fn threaded(profile: &str, feature: &str, gpu: bool, flags: &str) -> Result<Command> {
    let features = format!("--no-default-features --features {feature}{}", if gpu { ",gpu" } else { "" });
    let mut cargo = tools::wasm_cargo(&format!(
        "rustc --package cresset --lib --crate-type cdylib --profile {profile} {features} {BUILD_STD}"
    ))?;
    // In the profile, since no package can take back what `RUSTFLAGS` says.
    cargo.arg(format!("--config=profile.{profile}.rustflags=['-Ctarget-feature=+atomics']"));
    let exempt = SINGLE_THREADED.into_iter().chain(["build-override"]);
    cargo.args(exempt.map(|part| format!("--config=profile.{profile}.{part}.rustflags=[]")));
    cargo.env("RUSTC_BOOTSTRAP", "1").env("RUSTFLAGS", format!("{TARGET_FEATURES} {flags}"));
    cargo.arg("--").args(LINKING.split(' ').map(|flag| format!("-Clink-arg={flag}")));
    Ok(cargo)
}

fn output(profile_folder: &str) -> PathBuf {
    shell::target().join(WASM_TARGET).join(profile_folder).join("cresset.wasm")
}

/// Writes the package's wasm files beside the one that they come from.
fn write_variants(source: &Path) -> Result<()> {
    let contents = variants::derive(&shell::read(source)?)?;
    variants::FILES
        .into_iter()
        .zip(contents)
        .try_for_each(|(name, wasm)| shell::write(source.with_file_name(name), wasm))
}

/// Writes the glue to `folder`, and returns the path of the wasm that goes with it.
fn bindgen(compiled: &Path, folder: &Path) -> Result<PathBuf> {
    Bindgen::new()
        .input_path(compiled)
        .out_name("core")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .generate(folder)?;
    Ok(folder.join("core_bg.wasm"))
}
