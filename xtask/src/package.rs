//! Assembles the npm package: wasm, glue, generated bindings and compiled TypeScript.

use std::{fs, path::Path};

use anyhow::Result;

use crate::{
    generate::{self, Entry},
    shell::{self, Run},
    tools, wasm,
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
}

/// Builds the package, and returns the op table that it was made from.
pub fn build(Options { quick, no_gpu }: Options) -> Result<Vec<Entry>> {
    tools::node_modules()?;
    let describing = wasm::compile_describing(quick && !no_gpu)?;
    let table = generate::read_table(&describing)?;

    let staged = shell::target().join("package").join(match (quick, no_gpu) {
        (true, _) => "quick",
        (false, true) => "release-no-gpu",
        (false, false) => "release",
    });
    match quick {
        true => wasm::bind_quickly(&describing, &staged)?,
        false => wasm::release(!no_gpu, &staged)?,
    }
    copy(&staged, &wasm::GLUE, GENERATED.as_ref())?;
    for (name, source) in generate::bindings(&table) {
        shell::write(Path::new(GENERATED).join(name), source)?;
    }

    compile_typescript(quick)?;
    let shipped = Path::new(DIST).join("generated");
    copy(&staged, &wasm::GLUE, &shipped)?;
    copy(&staged, &[wasm::BASELINE, wasm::RELAXED], &shipped)?;
    if !quick {
        shell::command("node xtask/js/sizes.js").run()?;
    }
    Ok(table)
}

fn compile_typescript(quick: bool) -> Result<()> {
    let mut tsc = tools::npm_tool("typescript/bin/tsc --project pkg");
    if quick {
        // Without the libraries' declarations, which are most of what there is to parse.
        tsc.args(["--noCheck", "--noResolve", "--declaration", "false", "--stripInternal", "false"]);
        let inputs = ["pkg/src", GENERATED].map(Path::new);
        return shell::unless_current(&Path::new(DIST).join("stamp"), &inputs, || tsc.run());
    }
    if Path::new(DIST).exists() {
        fs::remove_dir_all(DIST)?;
    }
    tsc.run()
}

fn copy(from: &Path, names: &[&str], to: &Path) -> Result<()> {
    names.iter().try_for_each(|name| shell::write(to.join(name), shell::read(from.join(name))?))
}
