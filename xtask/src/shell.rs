//! Running programs and touching files, with errors that say which.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

/// The command spelt by the space-separated `words`.
pub fn command(words: &str) -> Command {
    let mut words = words.split(' ');
    let program = words.next().unwrap_or_default();
    // On Windows npm is a batch file, which `Command` finds only by its full name.
    let mut command = Command::new(if cfg!(windows) && program == "npm" { "npm.cmd" } else { program });
    command.args(words);
    // `cargo run` describes this crate in variables that some build scripts watch, which would rebuild them.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    command
}

pub trait Run {
    /// Runs it, and fails if it does. What it prints goes to standard error, which keeps `npm pack`'s output clean.
    fn run(&mut self) -> Result<()>;
    /// Runs it for its standard output.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        finish(self.stdout(std::io::stderr())).map(drop)
    }

    fn read(&mut self) -> Result<String> {
        finish(self.stdout(Stdio::piped()))
    }
}

fn finish(command: &mut Command) -> Result<String> {
    let words: Vec<_> = [command.get_program()].into_iter().chain(command.get_args()).collect();
    let line = words.join(" ".as_ref()).display().to_string();
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot start `{line}`"))?;
    ensure!(output.status.success(), "`{line}` failed ({})", output.status);
    Ok(String::from_utf8(output.stdout)?.trim_end().to_owned())
}

/// Where `program` is on `PATH`.
pub fn find(program: &str) -> Option<PathBuf> {
    let file = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(&file)).find(|path| path.is_file())
}

/// Cargo's output folder.
pub fn target() -> PathBuf {
    env::var_os("CARGO_TARGET_DIR").map_or_else(|| "target".into(), PathBuf::from)
}

pub fn read(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    fs::read(&path).with_context(|| format!("cannot read {}", path.as_ref().display()))
}

/// Writes a file, making its folder first. One that already holds `contents` keeps its time of change.
pub fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    if fs::read(path).is_ok_and(|held| held == contents.as_ref()) {
        return Ok(());
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

/// Calls `make`, unless it has succeeded since the files and folders in `inputs` last changed.
pub fn unless_current(stamp: &Path, inputs: &[&Path], make: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut hasher = DefaultHasher::new();
    inputs.iter().try_for_each(|input| hash_tree(input, &mut hasher))?;
    let digest = hasher.finish().to_le_bytes();
    if fs::read(stamp).is_ok_and(|recorded| recorded == digest) {
        return Ok(());
    }
    write(stamp, [])?;
    make()?;
    write(stamp, digest)
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> Result<()> {
    if path.is_dir() {
        let mut children = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        children.sort();
        return children.iter().try_for_each(|child| hash_tree(child, hasher));
    }
    (path, path.metadata().and_then(|file| file.modified()).ok()).hash(hasher);
    Ok(())
}
