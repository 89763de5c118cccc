//! Measures what quantising a language model costs in perplexity, and what it gains in speed and size.

#[path = "../common/mod.rs"]
mod common;
#[path = "../generate/gpt2.rs"]
mod gpt2;
#[path = "../generate/llama.rs"]
mod llama;
#[expect(dead_code, reason = "nothing is written here, so no text ends")]
#[path = "../generate/model.rs"]
mod model;

use std::{fs, path::PathBuf, process::ExitCode, time::Instant};

use clap::Parser;
use cresset::{Device, io::Data, quantization::Scheme};

use common::Result;
use model::{Model, to_tensor};

/// The three kinds of weights take turns at decoding, so many times and for so many tokens.
const ROUNDS: usize = 3;
const TOKENS: usize = 24;

/// Compares a language model's float32, int8 and int4 weights.
#[derive(Parser)]
struct Arguments {
    /// A GPT-2 or Llama model on Hugging Face, or a folder with its files.
    #[arg(long, default_value = "distilbert/distilgpt2")]
    model: String,
    /// A file of passages, with a blank line between them. By default, five model-written ones.
    #[arg(long)]
    text: Option<PathBuf>,
    /// `cpu` or `gpu`. By default the GPU, if it is hardware.
    #[arg(long)]
    device: Option<Device>,
    /// How many threads the CPU uses.
    #[arg(long, default_value_t = 1)]
    threads: usize,
}

fn main() -> ExitCode {
    common::run(|| compare(&Arguments::parse()))
}

fn compare(arguments: &Arguments) -> Result<()> {
    cresset::set_num_threads(arguments.threads)?;
    let (device, described) = common::pick_device(arguments.device)?;
    let model = Model::open(&arguments.model)?;
    let read = |path: &PathBuf| fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()));
    let text = arguments.text.as_ref().map_or_else(|| Ok(include_str!("english.txt").into()), read)?;
    let text = text.replace("\r\n", "\n");
    let mut passages = text.split("\n\n").map(|text| model.encode(text.trim(), false)).collect::<Result<Vec<_>>>()?;
    passages.retain(|ids| ids.len() > 1);
    model.check_length(passages.iter().map(Vec::len).max().ok_or("the text has no passage of two tokens or more")?)?;

    let schemes = [("float32", None), ("int8", Some(Scheme::Int8)), ("int4", Some(Scheme::Int4))];
    let weights = schemes.iter().map(|&(_, scheme)| model.load_weights(device, scheme)).collect::<Result<Vec<_>>>()?;
    let mut times = vec![Vec::new(); weights.len()];
    for _ in 0..ROUNDS {
        for (weights, times) in weights.iter().zip(&mut times) {
            times.extend(step_times(&model, weights, &passages[0])?);
        }
    }

    println!("{} on {described}\n", arguments.model);
    println!("| Weights | MB | Perplexity | Rise | ms a token | Speed |\n| --- | --- | --- | --- | --- | --- |");
    let mut plain = None;
    for (((name, _), weights), mut times) in schemes.iter().zip(&weights).zip(times) {
        times.sort_by(f64::total_cmp);
        let (perplexity, time) = (perplexity(&model, weights, &passages)?, times[times.len() / 2]);
        let &mut (plain_perplexity, plain_time) = plain.get_or_insert((perplexity, time));
        let (rise, speed) = (100.0 * (perplexity / plain_perplexity - 1.0), plain_time / time);
        let bytes: usize =
            weights.to_tensors()?.values().map(|weight| weight.numel() * weight.dtype().itemsize()).sum();
        println!("| {name} | {:.0} | {perplexity:.3} | {rise:.1}% | {time:.1} | {speed:.2}× |", bytes as f64 / 1e6);
    }
    Ok(())
}

/// The milliseconds that it takes to read each of the first tokens of `ids`, and to choose the next.
fn step_times(model: &Model, weights: &Data, ids: &[u32]) -> Result<Vec<f64>> {
    let mut read = model.begin(weights, TOKENS)?;
    let step = |&id| {
        let start = Instant::now();
        read(&[id], false)?.argmax()?.item_blocking::<i64>()?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    };
    ids.iter().take(TOKENS).map(step).collect()
}

/// Over each token but the first of each passage.
fn perplexity(model: &Model, weights: &Data, passages: &[Vec<u32>]) -> Result<f64> {
    let (mut surprise, mut count) = (0.0, 0.0);
    for ids in passages {
        let mut read = model.begin(weights, ids.len())?;
        let scores = read(&ids[..ids.len() - 1], true)?;
        let (next, length) = (to_tensor(&ids[1..])?.to(scores.device())?, (ids.len() - 1) as f64);
        surprise += scores.cross_entropy(next)?.item_blocking::<f64>()? * length;
        count += length;
    }
    Ok((surprise / count).exp())
}
