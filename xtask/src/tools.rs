//! Finds or fetches what the build and the checks need.

use std::{
    collections::HashMap,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::shell::{self, Run, command};

pub const WASM_TARGET: &str = "wasm32-unknown-unknown";
/// The oldest Rust that builds the crate and for which conda-forge has the wasm target.
const CONDA_RUST: &str = "1.96.0";
const PYTHON_LINTERS: [&str; 2] = ["ruff==0.17.8", "mypy==2.5.0"];
/// PyTorch, and what downloads and exports the models.
const PYTORCH: [&str; 7] = [
    "torch==2.11.0",
    "numpy==2.4.6",
    "transformers==5.27.1",
    "timm==1.0.31",
    "torchvision==0.26.0",
    "diffusers==0.43.0",
    "onnxscript==0.7.2",
];

/// Where downloaded tools stay, for every checkout.
fn cache() -> Result<PathBuf> {
    let base = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(base.context("there is no home folder to keep tools in; set XDG_CACHE_HOME")?.join("cresset"))
}

/// `cargo` with the given arguments, from a toolchain that has the wasm target and its own source.
pub fn wasm_cargo(args: &str) -> Result<Command> {
    cargo_for(WASM_TARGET, args)
}

/// The same, for any target.
pub fn cargo_for(target: &str, args: &str) -> Result<Command> {
    let mut cargo = command(&format!("cargo {args} --target {target}"));
    if let Some(bin) = toolchain_for(target)? {
        let path = env::var_os("PATH").unwrap_or_default();
        cargo.env("PATH", env::join_paths([bin].into_iter().chain(env::split_paths(&path)))?).env_remove("CARGO");
    }
    Ok(cargo)
}

/// The folder to put first on `PATH`, unless the default toolchain will do.
fn toolchain_for(target: &str) -> Result<Option<PathBuf>> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let has_target =
        |sysroot: &Path| [target, "src"].iter().all(|part| sysroot.join("lib/rustlib").join(part).is_dir());
    if has_target(command("rustc --print sysroot").read()?.as_ref()) {
        return Ok(None);
    }
    let fetched = cache()?.join(format!("rust-{CONDA_RUST}"));
    if !has_target(&fetched) {
        let rustup = format!("rustup component add rust-src rust-std-{target}");
        if command(&rustup).run().is_ok() {
            return Ok(None);
        }
        ensure!(
            shell::find("micromamba").is_some(),
            "Rust's target {target} is missing. Install rustup from https://rustup.rs, then run:\n  {rustup}"
        );
        let verb = if fetched.join("conda-meta").is_dir() { "install" } else { "create" };
        command(&format!("micromamba {verb} --yes --quiet --channel conda-forge --prefix"))
            .arg(&fetched)
            .args(["rust", "rust-src", &format!("rust-std-{target}")].map(|name| format!("{name}={CONDA_RUST}")))
            .run()?;
    }
    Ok(Some(fetched.join("bin")))
}

#[derive(Deserialize)]
struct NpmLock {
    packages: HashMap<String, NpmPackage>,
}

#[derive(Deserialize, PartialEq)]
struct NpmPackage {
    version: String,
    #[serde(default)]
    optional: bool,
}

/// Installs the npm packages, unless those of the lock file are there.
pub fn node_modules() -> Result<()> {
    ensure!(
        shell::find("node").is_some(),
        "Node.js is missing. Install version 20.19 or later from https://nodejs.org"
    );
    let read = |path| anyhow::Ok(serde_json::from_slice::<NpmLock>(&shell::read(path)?)?.packages);
    let installed = read("node_modules/.package-lock.json").unwrap_or_default();
    let is_met = |(path, package): (&String, &NpmPackage)| {
        path.is_empty() || package.optional || installed.get(path) == Some(package)
    };
    if read("package-lock.json")?.iter().all(is_met) {
        return Ok(());
    }
    // No scripts, since `prepare` is this program. The other flags undo what an outer npm may have set.
    command("npm ci --ignore-scripts --include=dev --no-dry-run --no-global").run()
}

/// A program from an npm package, given by its path in node_modules and its arguments.
pub fn npm_tool(words: &str) -> Command {
    command(&format!("node node_modules/{words}"))
}

/// `python -m` with the given arguments, in an environment that has ruff and mypy.
pub fn python_linter(args: &str) -> Result<Command> {
    let mut linter = Command::new(python_with(&PYTHON_LINTERS)?);
    linter.arg("-m").args(args.split(' '));
    Ok(linter)
}

/// The Python of a cached environment that has these packages.
pub fn python_with(packages: &[&str]) -> Result<PathBuf> {
    let venv = cache()?.join(packages.join("-").replace("==", "-"));
    let python = venv.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" });
    shell::unless_current(&venv.join("stamp"), &[], || {
        command("python3 -m venv").arg(&venv).run().or_else(|_| {
            system_package("python3-venv")?;
            command("python3 -m venv").arg(&venv).run()
        })?;
        Command::new(&python).args(["-m", "pip", "install", "--quiet"]).args(packages).run()
    })?;
    Ok(python)
}

/// The Python that `CRESSET_PYTHON` names, or else one into which PyTorch is installed now.
pub fn pytorch() -> Result<PathBuf> {
    env::var_os("CRESSET_PYTHON").map_or_else(|| python_with(&PYTORCH), |named| Ok(named.into()))
}

/// The browser that the tests drive: the one that `CHROMIUM` names, or else one from `PATH`.
pub fn chromium() -> Result<PathBuf> {
    browser("CHROMIUM", &["chromium", "chromium-browser", "google-chrome"])
        .context("there is no Chromium; CHROMIUM may name one, or --skip browser")
}

pub fn firefox() -> Result<PathBuf> {
    browser("FIREFOX", &["firefox-esr", "firefox"]).context("there is no Firefox; FIREFOX may name one")
}

/// The program that `variable` names, or else one of `programs`, the first of which is also Debian's package.
fn browser(variable: &str, programs: &[&str]) -> Result<PathBuf> {
    let find = || env::var_os(variable).map(PathBuf::from).or_else(|| programs.iter().copied().find_map(shell::find));
    if find().is_none() {
        system_package(programs[0])?;
    }
    find().with_context(|| format!("{} is not on PATH", programs[0]))
}

/// On Linux, makes sure that wgpu has a Vulkan driver, if only Mesa's software one.
pub fn vulkan_driver() -> Result<()> {
    let is_named = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].into_iter().any(|name| env::var_os(name).is_some());
    let has_files = |folder| fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some());
    if !cfg!(target_os = "linux")
        || is_named
        || ["/usr/share/vulkan/icd.d", "/etc/vulkan/icd.d"].map(has_files) != [false; 2]
    {
        return Ok(());
    }
    system_package("mesa-vulkan-drivers").context("there is no Vulkan driver; to go without, pass --skip gpu")
}

/// Installs a Debian package where that is allowed, and otherwise says how to.
fn system_package(name: &str) -> Result<()> {
    if shell::find("apt-get").is_none() {
        bail!("install what Debian calls {name} with your system's package manager");
    }
    ensure!(command("id -u").read()? == "0", "this needs root. Run:\n  sudo apt-get install {name}");
    command("apt-get update --quiet").run()?;
    command("apt-get install --yes --quiet --no-install-recommends")
        .arg(name)
        .env("DEBIAN_FRONTEND", "noninteractive")
        .run()
}
