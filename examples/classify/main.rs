//! Says what a picture shows, with the ResNet-18 that `resnet.py` exports.

#[path = "../common/mod.rs"]
mod common;

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::Parser;
use cresset::{
    Device, Tensor,
    export::{self, LoadOptions},
    nn::Forward,
    no_grad,
    options::{InterpolateMode, InterpolateOptions},
};
use zune_jpeg::{
    JpegDecoder,
    zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions},
};

use common::Result;

/// The side of the square that the model sees, and the share of the picture's shorter side that it covers.
const SIDE: usize = 224;
const CROP: f64 = 0.95;
/// Those of ImageNet's red, green and blue.
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

/// Says what a picture shows.
#[derive(Parser)]
struct Arguments {
    /// A JPEG file.
    picture: PathBuf,
    /// What `resnet.py` wrote. The labels lie beside it.
    #[arg(long, default_value = "resnet18.pt2")]
    model: PathBuf,
    /// `cpu` or `gpu`. By default the GPU, if it is hardware.
    #[arg(long)]
    device: Option<Device>,
}

fn main() -> ExitCode {
    common::run(|| classify(&Arguments::parse()))
}

fn classify(Arguments { picture, model, device }: &Arguments) -> Result<()> {
    let (device, described) = common::pick_device(*device)?;
    let resnet = export::load_with(model, LoadOptions::new().device(device))?.module();
    let labels = model.with_extension("labels.txt");
    let labels = fs::read_to_string(&labels).map_err(|error| format!("{}: {error}", labels.display()))?;
    let pixels = decode(picture).map_err(|error| format!("{}: {error}", picture.display()))?;

    let (chances, classes) = no_grad(|| resnet.forward(&prepare(&pixels.to(device)?)?)?.softmax(1)?.topk(5))?;
    for (chance, class) in chances.to_vec_blocking::<f32>()?.into_iter().zip(classes.to_vec_blocking::<i64>()?) {
        println!("{:5.1}%  {}", 100.0 * chance, labels.lines().nth(class as usize).ok_or("there are too few labels")?);
    }
    eprintln!("on {described}");
    Ok(())
}

/// `[height, width, 3]` bytes.
fn decode(path: &Path) -> Result<Tensor> {
    let options = DecoderOptions::default().jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(fs::read(path)?), options);
    let bytes = decoder.decode()?;
    let (width, height) = decoder.dimensions().ok_or("it has no size")?;
    Ok(Tensor::from_slice(&bytes, [height, width, 3])?)
}

/// The middle of the picture, resized and normalised as the model's training pictures were.
fn prepare(pixels: &Tensor) -> cresset::Result<Tensor> {
    let (height, width) = (pixels.size(0)?, pixels.size(1)?);
    let side = (height.min(width) as f64 * CROP).round() as usize;
    let middle = pixels.narrow(0, (height - side) / 2, side)?.narrow(1, (width - side) / 2, side)?;
    let resizing = InterpolateOptions::new().size([SIDE, SIDE]).mode(InterpolateMode::Bicubic).antialias(true);
    let image = middle.permute([2, 0, 1])?.unsqueeze(0)?.div(255)?.interpolate_with(resizing)?;
    let per_channel = |values: [f32; 3]| Tensor::from_slice(&values, [3, 1, 1])?.to(pixels.device());
    image.sub(per_channel(MEAN)?)?.div(per_channel(DEVIATION)?)
}
