//! Fine-tunes the MiniLM that `model.py` exports on a dozen sentences, and saves weights that PyTorch loads.

#[path = "../common/mod.rs"]
mod common;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use cresset::{
    Device, Tensor,
    export::{self, LoadOptions},
    io::{self, Data},
    nn::Module,
    no_grad,
    optim::{AdamW, AdamWOptions, Optimizer},
};
use serde::Deserialize;
use tokenizers::{PaddingParams, Tokenizer};

use common::{Result, download::model_file};

const TOKENIZER: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// Fine-tunes an exported MiniLM to tell complaints from praise.
#[derive(Parser)]
struct Arguments {
    /// What `model.py export` wrote.
    #[arg(long, default_value = "minilm.pt2")]
    model: PathBuf,
    /// `cpu` or `gpu`. By default the GPU, if it is hardware.
    #[arg(long)]
    device: Option<Device>,
    /// How many steps to take, each on all the sentences.
    #[arg(long, default_value_t = 8)]
    steps: usize,
    /// Where to save the weights.
    #[arg(long, default_value = "minilm-tuned.safetensors")]
    out: PathBuf,
}

#[derive(Deserialize)]
struct Sentences {
    labels: Vec<String>,
    training: Vec<(String, i64)>,
    unseen: Vec<String>,
}

fn main() -> ExitCode {
    common::run(|| finetune(&Arguments::parse()))
}

fn finetune(arguments: &Arguments) -> Result<()> {
    let (device, described) = common::pick_device(arguments.device)?;
    let model = export::load_with(&arguments.model, LoadOptions::new().device(device))?.module();
    let mut tokenizer =
        Tokenizer::from_file(model_file(TOKENIZER, "tokenizer.json")?).map_err(|error| error.to_string())?;
    tokenizer.with_padding(Some(PaddingParams::default()));
    let Sentences { labels, training, unseen } = serde_json::from_str(include_str!("sentences.json"))?;

    let (sentences, classes): (Vec<_>, Vec<_>) = training.into_iter().unzip();
    let inputs = tokens(&tokenizer, &sentences, device)?;
    let classes = Tensor::from_slice(&classes, [classes.len()])?.to(device)?;
    let mut optimizer = AdamW::new(model.parameters(), AdamWOptions::new().lr(1e-4))?;
    eprintln!("training on {described}");
    for step in 1..=arguments.steps {
        let loss = model.call(&inputs)?.as_tensor()?.cross_entropy(&classes)?;
        optimizer.zero_grad();
        loss.backward()?;
        optimizer.step()?;
        println!("step {step}: loss {:.5}", loss.item_blocking::<f32>()?);
    }

    let inputs = tokens(&tokenizer, &unseen, device)?;
    let (chances, guesses) = no_grad(|| model.call(&inputs)?.as_tensor()?.softmax(1)?.max_dim(1))?;
    let (chances, guesses) = (chances.to_vec_blocking::<f32>()?, guesses.to_vec_blocking::<i64>()?);
    for (at, sentence) in unseen.iter().enumerate() {
        println!("{:5.1}% {}: {sentence}", 100.0 * chances[at], labels[guesses[at] as usize]);
    }
    io::save(&model.state_dict()?.into(), &arguments.out)?;
    eprintln!("saved {}", arguments.out.display());
    Ok(())
}

/// The ids, padded to one length, and the mask of those that are not padding.
fn tokens(tokenizer: &Tokenizer, sentences: &[String], device: Device) -> Result<[Data; 2]> {
    let encodings = tokenizer.encode_batch(sentences.to_vec(), true).map_err(|error| error.to_string())?;
    let ids: Vec<_> = encodings.iter().flat_map(|encoding| encoding.get_ids()).map(|&id| i64::from(id)).collect();
    let ids = Tensor::from_slice(&ids, [sentences.len(), ids.len() / sentences.len()])?.to(device)?;
    let mask = ids.ne(0)?.long()?;
    Ok([ids.into(), mask.into()])
}
