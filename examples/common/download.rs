//! Files that are downloaded once, into `~/.cache/cresset`.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use indicatif::{ProgressBar, ProgressStyle};
use ureq::tls::{RootCerts, TlsConfig};

use super::Result;

/// A file of a model: in the folder `model` if there is one, else in the Hugging Face repository of that name.
pub fn model_file(model: &str, name: &str) -> Result<PathBuf> {
    if Path::new(model).is_dir() {
        return Ok(Path::new(model).join(name));
    }
    // Any other part makes it a path, which would lead out of the cache.
    let is_word = |part: &str| !part.is_empty() && !part.starts_with('.');
    if !model.split('/').all(is_word) {
        return Err(format!("there is no folder {model}").into());
    }
    cached(&format!("https://huggingface.co/{model}/resolve/main/{name}"), &format!("{model}/{name}"))
}

/// The path of what `url` holds, which the cache keeps as `name`.
pub fn cached(url: &str, name: &str) -> Result<PathBuf> {
    let caches = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    let path = caches.ok_or("there is no home folder to keep downloads in")?.join("cresset").join(name);
    if !path.exists() {
        download(url, &path, name).map_err(|error| format!("cannot download {url}: {error}"))?;
    }
    Ok(path)
}

/// The file gets its name only when it is whole.
fn download(url: &str, path: &Path, label: &str) -> Result<()> {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let body = ureq::get(url).config().tls_config(tls).build().call()?.into_body();
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}")?;
    let bar = body.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
    let bar = bar.with_style(style).with_message(label.to_owned());
    let partial = path.with_added_extension(format!("{}.part", std::process::id()));
    fs::create_dir_all(path.with_file_name(""))?;
    let copied = io::copy(&mut bar.wrap_read(body.into_reader()), &mut fs::File::create(&partial)?);
    bar.finish_and_clear();
    copied.and_then(|_| fs::rename(&partial, path)).inspect_err(|_| drop(fs::remove_file(&partial)))?;
    Ok(())
}
