//! Continues a prompt with GPT-2 or Llama. The text goes to standard output, and the speed to standard error.

mod chat;
#[path = "../common/mod.rs"]
mod common;
mod gpt2;
mod llama;
mod model;

use std::{
    io::{Write, stdout},
    process::ExitCode,
    time::Instant,
};

use clap::Parser;
use cresset::{Device, Tensor, quantization::Scheme};

use common::Result;
use model::{Model, tokenizer_error};

/// How many of the likeliest tokens a draw chooses among.
const TOP_K: usize = 50;

/// Continues a prompt with GPT-2 or Llama.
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
    /// A GPT-2 or Llama model on Hugging Face, or a folder with config.json, tokenizer.json and model.safetensors.
    #[arg(long, default_value = "distilbert/distilgpt2")]
    model: String,
    /// Makes the choices repeatable.
    #[arg(long)]
    seed: Option<u64>,
    /// `int8` or `int4`: packs the weights into so many bits.
    #[arg(long)]
    quantize: Option<Scheme>,
    /// Takes the prompt as a message in the model's chat template, and writes the answer alone.
    #[arg(long)]
    chat: bool,
}

fn main() -> ExitCode {
    common::run(|| generate(&Arguments::parse()))
}

fn generate(arguments: &Arguments) -> Result<()> {
    let Arguments { prompt, tokens, temperature, device, model: name, seed, quantize, chat } = arguments;
    if temperature.is_nan() || *temperature < 0.0 {
        return Err(format!("the temperature must be 0 or more, not {temperature}").into());
    }
    if let Some(seed) = seed {
        cresset::manual_seed(*seed);
    }
    let (device, described) = common::pick_device(*device)?;
    let model = Model::open(name)?;
    let text = if *chat { chat::chat_prompt(name, prompt)? } else { prompt.clone() };
    let mut unread = model.encode(&text, *chat)?;
    let length = unread.len().saturating_add(*tokens);
    model.check_length(length)?;
    let mut read = model.begin(&model.load_weights(device, *quantize)?, length)?;

    // It holds back a token that ends in the middle of a character, and spaces a token by what came before.
    let mut decoder = model.tokenizer.decode_stream(false);
    unread.iter().try_for_each(|&id| decoder.step(id).map(drop)).map_err(tokenizer_error)?;
    let mut times = vec![Instant::now()];
    write_now(if *chat { "" } else { prompt })?;
    for _ in 0..*tokens {
        let next = choose(&read(&unread, false)?, *temperature)?;
        times.push(Instant::now());
        if model.ends.contains(&next) {
            break;
        }
        write_now(&decoder.step(next).map_err(tokenizer_error)?.unwrap_or_default())?;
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

/// Words to go before the device's name, or none. `times` holds the start, and when each token was chosen.
fn speed(times: &[Instant]) -> String {
    let [start, first, .., last] = times else { return String::new() };
    let rate = (times.len() - 2) as f64 / (*last - *first).as_secs_f64();
    format!("first token after {} ms, then {rate:.1} tokens/s, ", (*first - *start).as_millis())
}

fn write_now(text: &str) -> std::io::Result<()> {
    stdout().write_all(text.as_bytes()).and_then(|()| stdout().flush())
}
