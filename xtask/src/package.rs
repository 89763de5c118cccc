//! Assembles the npm package: wasm, glue, generated bindings and compiled TypeScript.

use std::{fs, path::Path, thread};

use anyhow::Result;

use crate::{
    generate::{self, Entry},
    shell::{self, Run},
    tools, variants, wasm,
};

const GENERATED: &str = "pkg/generated";
const DIST: &str = "pkg/dist";

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Options {
    /// For the edit loop: one incremental build, with no optimisation and no type check.
    #[arg(long)]
    pub quick: bool,
    /// Leaves the GPU back end out.
    #[arg(long)]
    pub no_gpu: bool,
    /// Keeps the functions' names in the wasm, for a profiler.
    #[arg(long)]
    pub names: bool,
}

/// Builds the package, and returns the op table that it was made from.
pub fn build(Options { quick, no_gpu, names }: Options) -> Result<Vec<Entry>> {
    tools::node_modules()?;
    let staged = shell::target().join("package").join(match (quick, names) {
        (true, _) => "quick",
        (false, true) => "named",
        (false, false) => "release",
    });
    let describing = match quick {
        true => wasm::quick(!no_gpu, &staged)?,
        // The release build spends most of its time on one core.
        false => thread::scope(|scope| {
            let describing = scope.spawn(wasm::compile_describing);
            wasm::release(!no_gpu, names, &staged).and(describing.join().expect("compiling does not panic"))
        })?,
    };
    let table = generate::read_table(&describing)?;
    copy(&staged, &wasm::GLUE, GENERATED.as_ref())?;
    for (name, source) in generate::bindings(&table) {
        shell::write(Path::new(GENERATED).join(name), source)?;
    }

    let shipped = Path::new(DIST).join("generated");
    if !quick {
        if Path::new(DIST).exists() {
            fs::remove_dir_all(DIST)?;
        }
        tools::npm_tool("typescript/bin/tsc --project pkg").run()?;
    }
    shell::command("node xtask/js/bundle.js").run()?;
    copy(&staged, &["core.d.ts"], &shipped)?;
    copy(&staged, &variants::FILES, &shipped)?;
    if !quick {
        shell::command("node xtask/js/sizes.js").run()?;
    }
    Ok(table)
}

fn copy(from: &Path, names: &[&str], to: &Path) -> Result<()> {
    names.iter().try_for_each(|name| shell::write(to.join(name), shell::read(from.join(name))?))
}
