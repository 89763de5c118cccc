//! Trains a small convolutional network on Fashion-MNIST, and saves it as safetensors.

#[path = "../common/mod.rs"]
mod common;
mod fashion_mnist;

use std::{num::NonZero, path::PathBuf, process::ExitCode, time::Instant};

use clap::Parser;
use cresset::{
    Device, Tensor, io,
    nn::{Conv2d, ConvOptions, Forward, Linear, Module},
    no_grad,
    optim::{Adam, AdamOptions, Optimizer},
    options::{ArgmaxOptions, FlattenOptions},
};

use common::Result;
use fashion_mnist::Samples;

const BATCH: usize = 64;
const TEST_BATCH: usize = 250;

/// Trains a small convolutional network on Fashion-MNIST.
#[derive(Parser)]
struct Arguments {
    /// A folder with the four IDX files, gzipped or not. By default Debian's dataset-fashion-mnist, or a download.
    #[arg(long)]
    data: Option<PathBuf>,
    /// `cpu` or `gpu`. By default the GPU, if it is hardware.
    #[arg(long)]
    device: Option<Device>,
    /// How many times to go through the data.
    #[arg(long, default_value_t = 1)]
    epochs: usize,
    /// Stops after this many steps, without measuring the accuracy.
    #[arg(long)]
    steps: Option<usize>,
    /// How many steps go by between two lines of loss.
    #[arg(long, default_value = "100")]
    log_every: NonZero<usize>,
    /// Decides the first weights and the order of the data, on either device.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where to save the weights.
    #[arg(long, default_value = "fashion-cnn.safetensors")]
    out: PathBuf,
}

struct Cnn {
    conv1: Conv2d,
    conv2: Conv2d,
    fc: Linear,
}

cresset::module!(Cnn { conv1, conv2, fc });

impl Cnn {
    fn new() -> Result<Self> {
        let conv = |inputs, outputs| Conv2d::new_with(inputs, outputs, 3, ConvOptions::new().padding(1));
        Ok(Self { conv1: conv(1, 16)?, conv2: conv(16, 32)?, fc: Linear::new(32 * 7 * 7, 10)? })
    }
}

impl Forward for Cnn {
    fn forward(&self, images: &Tensor) -> cresset::Result<Tensor> {
        let x = self.conv1.forward(images)?.relu()?.max_pool2d(2)?;
        let x = self.conv2.forward(&x)?.relu()?.max_pool2d(2)?;
        self.fc.forward(&x.flatten_with(FlattenOptions::new().start_dim(1))?)
    }
}

fn main() -> ExitCode {
    common::run(|| train(&Arguments::parse()))
}

fn train(arguments: &Arguments) -> Result<()> {
    let (device, described) = common::pick_device(arguments.device)?;
    let training = Samples::load("train", arguments.data.as_deref(), device)?;
    let testing = Samples::load("t10k", arguments.data.as_deref(), device)?;
    cresset::manual_seed(arguments.seed);
    let model = Cnn::new()?;
    model.to(device)?;
    let mut optimizer = Adam::new(model.parameters(), AdamOptions::new().lr(1e-3))?;
    eprintln!("training on {described}");

    let mut step = 0;
    let is_over = |step| arguments.steps == Some(step);
    for epoch in 1..=arguments.epochs {
        let start = Instant::now();
        for positions in Tensor::randperm(training.count())?.to(device)?.split(BATCH)? {
            if is_over(step) {
                break;
            }
            let (images, labels) = training.batch(&positions)?;
            let loss = model.forward(&images)?.cross_entropy(labels)?;
            optimizer.zero_grad();
            loss.backward()?;
            optimizer.step()?;
            step += 1;
            if step % arguments.log_every == 0 {
                println!("step {step}: loss {:.5}", loss.item_blocking::<f32>()?);
            }
        }
        if is_over(step) {
            break;
        }
        println!("epoch {epoch}: test accuracy {:.2}%", 100.0 * no_grad(|| accuracy(&model, &testing, device))?);
        eprintln!("epoch {epoch} took {:.1} s", start.elapsed().as_secs_f64());
    }
    io::save(&model.state_dict()?.into(), &arguments.out)?;
    eprintln!("saved {}", arguments.out.display());
    Ok(())
}

/// The share of the samples that the model gets right.
fn accuracy(model: &Cnn, samples: &Samples, device: Device) -> Result<f64> {
    let mut hits = Vec::new();
    for positions in Tensor::arange(samples.count())?.to(device)?.split(TEST_BATCH)? {
        let (images, labels) = samples.batch(&positions)?;
        hits.push(model.forward(&images)?.argmax_with(ArgmaxOptions::new().dim(1))?.eq(labels)?);
    }
    Ok(Tensor::cat(hits)?.sum()?.item_blocking::<i64>()? as f64 / samples.count() as f64)
}
