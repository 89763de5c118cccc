//! `cargo xtask test`: every check, cheapest first.

use std::{cell::OnceCell, time::Instant};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;

use crate::{
    generate::{self, Entry},
    package,
    shell::{self, Run, command},
    tools::{self, npm_tool, python_linter, wasm_cargo},
};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Check {
    /// rustfmt and Prettier.
    Format,
    /// ruff and mypy.
    Python,
    /// clippy, natively and for wasm, with and without the GPU.
    Clippy,
    /// The Rust tests.
    Rust,
    /// The tests of layouts and loops, under Miri. Alone among the checks, it is passed over if its tool is missing.
    Miri,
    /// docs/ops.md is what the op table says.
    Reference,
    /// tsc and ESLint.
    Typescript,
    /// The package's tests in Node.
    Node,
    /// The package's tests in Chromium.
    Browser,
    /// Each demo of web/ works in Chromium. Skipping `browser` skips this too.
    Demos,
    /// A 350 MB file loads within its bounds of memory.
    Memory,
    /// Memory runs out, the GPU is lost and the like, and the runtime works on.
    Faults,
    /// Hostile calls of every op give results or errors.
    Fuzz,
    /// The manual's JavaScript runs, its links hold, and rustdoc has no warning.
    Manual,
    /// The packed tarball trains in Node, on a plain page and with Vite.
    Install,
    /// What a page downloads is within its budget.
    Size,
    /// For --skip: the parts of the other checks that need a GPU adapter, which may be a software one.
    Gpu,
}

#[derive(clap::Args)]
pub struct Options {
    /// The checks to run, if not all.
    only: Vec<Check>,
    /// Checks to leave out. One that is not left out and cannot run fails.
    #[arg(long, value_delimiter = ',')]
    skip: Vec<Check>,
    /// Checks the package as `build --quick` makes it.
    #[arg(long)]
    quick: bool,
}

pub fn run(options: &Options) -> Result<()> {
    ensure!(!options.only.contains(&Check::Gpu), "the GPU's tests are part of `rust` and `browser`; name those");
    let is_wanted = |check: &&Check| {
        **check != Check::Gpu
            && !options.skip.contains(check)
            && !(**check == Check::Demos && options.skip.contains(&Check::Browser))
            && (options.only.is_empty() || options.only.contains(check))
    };
    let checker = Checker { options, table: OnceCell::new() };
    let mut summary = Vec::new();
    let mut failures = 0;
    for &check in Check::value_variants().iter().filter(is_wanted) {
        let (name, start) = (format!("{check:?}").to_lowercase(), Instant::now());
        if check == Check::Miri && options.only.is_empty() && !has_miri() {
            summary.push(format!("{name:<10}    0 s  not run: it needs `rustup +nightly component add miri`"));
            continue;
        }
        eprintln!("\n== {name}");
        let outcome = checker.run(check);
        failures += usize::from(outcome.is_err());
        let verdict = outcome.map_or_else(|error| format!("FAILED: {error:#}"), |()| "ok".into());
        summary.push(format!("{name:<10} {:>4} s  {verdict}", start.elapsed().as_secs()));
    }
    eprintln!("\n{}", summary.join("\n"));
    ensure!(failures == 0, "{failures} of {} checks failed", summary.len());
    Ok(())
}

struct Checker<'a> {
    options: &'a Options,
    table: OnceCell<Result<Vec<Entry>>>,
}

impl Checker<'_> {
    fn run(&self, check: Check) -> Result<()> {
        let gpu = !self.options.skip.contains(&Check::Gpu);
        let in_chromium = |name| {
            let devices = if gpu { "cpu,gpu" } else { "cpu" };
            self.node_test(name)?.env("CHROMIUM", tools::chromium()?).env("CRESSET_DEVICES", devices).run()
        };
        let partly_in_chromium = |name| match self.options.skip.contains(&Check::Browser) {
            true => self.node_test(name)?.env("CRESSET_DEVICES", "").run(),
            false => in_chromium(name),
        };
        match check {
            Check::Format => {
                command("cargo fmt --all --check").run()?;
                tools::node_modules()?;
                npm_tool("prettier/bin/prettier.cjs --check .").run()
            }
            Check::Python => python(),
            Check::Clippy => clippy(),
            Check::Rust if gpu => tools::vulkan_driver().and_then(|()| command("cargo test --workspace").run()),
            Check::Rust => command("cargo test --workspace --no-default-features").run(),
            Check::Miri => miri(),
            Check::Reference => {
                let is_current = generate::reference(self.package()?).into_bytes() == shell::read(generate::REFERENCE)?;
                is_current.then_some(()).context("docs/ops.md is out of date; `cargo xtask build` rewrites it")
            }
            Check::Typescript => {
                self.package()?;
                npm_tool("typescript/bin/tsc --project pkg").run()?;
                npm_tool("typescript/bin/tsc").run()?;
                npm_tool("eslint/bin/eslint.js --max-warnings 0").run()
            }
            Check::Node => self.node_test("node")?.run(),
            Check::Browser => in_chromium("browser"),
            Check::Demos => in_chromium("demos"),
            Check::Memory => partly_in_chromium("memory"),
            Check::Faults => partly_in_chromium("faults"),
            Check::Fuzz => partly_in_chromium("fuzz"),
            Check::Manual => {
                command("cargo doc --no-deps --package cresset").env("RUSTDOCFLAGS", "--deny warnings").run()?;
                partly_in_chromium("manual")
            }
            Check::Install => partly_in_chromium("install"),
            Check::Size => {
                ensure!(!self.options.quick, "a quick build is not what pages download; pass --skip size");
                self.package()?;
                command("node xtask/js/sizes.js --check").run()
            }
            Check::Gpu => Ok(()),
        }
    }

    /// Builds the package the first time that a check needs it.
    fn package(&self) -> Result<&[Entry]> {
        let options = package::Options { quick: self.options.quick, ..Default::default() };
        let built = self.table.get_or_init(|| package::build(options));
        built.as_deref().map_err(|error| anyhow!("the package does not build: {error:#}"))
    }

    fn node_test(&self, name: &str) -> Result<std::process::Command> {
        self.package()?;
        Ok(command(&format!("node --test --test-reporter=spec tests/js/{name}.test.js")))
    }
}

fn python() -> Result<()> {
    let listed = command("git ls-files --cached --others --exclude-standard *.py").read()?;
    if listed.is_empty() {
        return Ok(());
    }
    ["ruff format --check", "ruff check", "mypy"]
        .into_iter()
        .try_for_each(|linter| python_linter(linter)?.args(listed.lines()).run())
}

fn has_miri() -> bool {
    // Without the variable, rustup would fetch a missing toolchain.
    let version = command("rustup run nightly cargo miri --version").env("RUSTUP_AUTO_INSTALL", "0").output();
    version.is_ok_and(|version| version.status.success())
}

fn miri() -> Result<()> {
    command("rustup run nightly cargo miri test --lib --no-default-features --")
        .args([
            "fixtures::view::cpu",
            "cpu::tests::degenerate",
            "cpu::tests::indexing",
            "cpu::tests::pointwise::copies",
        ])
        // The fixtures read their answers from files.
        .env("MIRIFLAGS", "-Zmiri-disable-isolation")
        .run()
}

fn clippy() -> Result<()> {
    let strict = ["--", "--deny", "warnings"];
    command("cargo clippy --workspace --all-targets").args(strict).run()?;
    command("cargo clippy --all-targets --no-default-features").args(strict).run()?;
    // As a Rust user's own wasm build sees the crate, and then as each build of the package does.
    wasm_cargo("clippy")?.args(strict).run()?;
    wasm_cargo("clippy --features __js")?.args(strict).arg("-Ctarget-feature=+simd128,+relaxed-simd").run()?;
    wasm_cargo("clippy --no-default-features --features __describe")?
        .args(strict)
        .arg("-Ctarget-feature=+simd128")
        .run()
}
