//! Continues a prompt with GPT-2. The text goes to standard output, and the speed to standard error.

#[path = "../common/mod.rs"]
mod common;
mod gpt2;

use std::{
    fs,
    io::{Write, stdout},
    process::ExitCode,
    time::Instant,
};

use clap::Parser;
use cresset::{
    Device, Tensor,
    io::{self, LoadOptions},
};
use tokenizers::Tokenizer;

use common::{Result, download::model_file};
use gpt2::{Config, Gpt2};

/// How many of the likeliest tokens a draw chooses among.
const TOP_K: usize = 50;

/// Continues a prompt with GPT-2.
#[derive(Parser)]
struct Arguments {
    /// The text to continue.
    #[arg(long, default_value = "The history of the bicycle begins")]
    prompt: String,
    /// The most tokens to write.
    #[arg(long, default_value_t = 64)]
    tokens: usize,
    /// How adventurous the choices are. At 0, the likeliest token is always taken.
    #[arg(long, default_value_t = 0.8)]
    temperature: f64,
    /// `cpu` or `gpu`. By default the GPU, if it is hardware.
    #[arg(long)]
    device: Option<Device>,
    /// A GPT-2 model on Hugging Face, or a folder with config.json, tokenizer.json and model.safetensors.
    #[arg(long, default_value = "distilbert/distilgpt2")]
    model: String,
    /// Makes the choices repeatable.
    #[arg(long)]
    seed: Option<u64>,
}

fn main() -> ExitCode {
    common::run(|| generate(&Arguments::parse()))
}

fn generate(arguments: &Arguments) -> Result<()> {
    let Arguments { prompt, tokens, temperature, device, model, seed } = arguments;
    if temperature.is_nan() || *temperature < 0.0 {
        return Err(format!("the temperature must be 0 or more, not {temperature}").into());
    }
    seed.iter().copied().for_each(cresset::manual_seed);
    let (device, described) = common::pick_device(*device)?;
    let config =
        fs::read(model_file(model, "config.json")?).map_err(|error| format!("{model}/config.json: {error}"))?;
    let config: Config = serde_json::from_slice(&config).map_err(|error| format!("{model} is not GPT-2: {error}"))?;
    let tokenizer = Tokenizer::from_file(model_file(model, "tokenizer.json")?).map_err(unshared)?;

    let mut unread = tokenizer.encode(prompt.as_str(), false).map_err(unshared)?.get_ids().to_vec();
    if unread.is_empty() {
        unread.push(config.eos_token_id);
    }
    let (length, most) = (unread.len().saturating_add(*tokens), config.n_positions);
    if length > most {
        return Err(format!("the prompt and its continuation take {length} tokens, but {model} reads {most}").into());
    }
    let weights = io::load_with(model_file(model, "model.safetensors")?, LoadOptions::new().device(device))?;
    let mut gpt2 = Gpt2::new(config, &weights, length)?;

    // It holds back a token that ends in the middle of a character.
    let mut decoder = tokenizer.decode_stream(false);
    let mut times = vec![Instant::now()];
    write_now(prompt)?;
    for _ in 0..*tokens {
        let next = choose(&gpt2.read(&unread)?, *temperature)?;
        times.push(Instant::now());
        if next == config.eos_token_id {
            break;
        }
        write_now(&decoder.step(next).map_err(unshared)?.unwrap_or_default())?;
        unread = vec![next];
    }
    write_now("\n")?;
    eprintln!("{}on {described}", speed(&times));
    Ok(())
}

fn choose(scores: &Tensor, temperature: f64) -> Result<u32> {
    let choice = if temperature == 0.0 {
        scores.argmax()?
    } else {
        let (best, ids) = scores.topk(TOP_K.min(scores.numel()))?;
        ids.get(best.sub(best.get(0)?)?.div(temperature)?.softmax(-1)?.multinomial(1)?)?
    };
    Ok(choice.item_blocking::<i64>()?.try_into()?)
}

/// `times` holds the start, and when each token was chosen.
fn speed(times: &[Instant]) -> String {
    let [start, first, .., last] = times else { return String::new() };
    let rate = (times.len() - 2) as f64 / (*last - *first).as_secs_f64();
    format!("first token after {} ms, then {rate:.1} tokens/s, ", (*first - *start).as_millis())
}

fn write_now(text: &str) -> std::io::Result<()> {
    stdout().write_all(text.as_bytes()).and_then(|()| stdout().flush())
}

fn unshared(error: tokenizers::Error) -> Box<dyn std::error::Error> {
    format!("the tokenizer: {error}").into()
}
