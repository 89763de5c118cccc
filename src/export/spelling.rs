//! Where ATen spells an op or an argument differently from PyTorch's Python, whose names the rows have.

use super::graph::Source;
use crate::{Scalar, table::Value};

pub(super) type Arguments<'a> = Vec<(&'a str, Source)>;

/// What a row may call an argument that it has no parameter for under ATen's name.
pub(super) fn synonym(name: &str) -> Option<&'static str> {
    Some(match name {
        "self" => "input",
        "train" => "training",
        "output_size" => "size",
        "scale_factors" => "scale_factor",
        "interpolation_mode" => "mode",
        "attn_bias" => "attn_mask",
        "axis" => "dim",
        _ => return None,
    })
}

/// The name of the rows that serve the target `name`. The arguments are changed to suit them.
pub(super) fn respell<'a>(name: &'a str, overload: &str, args: &mut Arguments) -> &'a str {
    name_choices(args);
    let name = name.trim_start_matches("unsafe_").trim_start_matches("special_");
    let (stem, antialias) = name.strip_suffix("_aa").map_or((name, false), |stem| (stem, true));
    let stem = ["1d", "2d", "3d"].iter().find_map(|axes| stem.strip_suffix(axes)).unwrap_or(stem);
    if let Some(mode) = stem.strip_prefix("upsample_") {
        let mode = Source::Constant(Value::Word(mode.replace('_', "-").into()));
        args.extend([("mode", mode), ("antialias", Source::scalar(antialias))]);
        return "interpolate";
    }
    let mut with = |row, name, value| {
        args.push((name, value));
        row
    };
    match stem {
        "reflection_pad" => with("pad", "mode", Source::word("reflect")),
        "replication_pad" => with("pad", "mode", Source::word("replicate")),
        "to_copy" => with("to", "copy", Source::scalar(true)),
        "adaptive_max_pool" => with(name, "return_indices", Source::scalar(true)),
        _ if name.ends_with("_with_indices") => {
            with(name.trim_end_matches("_with_indices"), "return_indices", Source::scalar(true))
        }
        "native_group_norm" | "cdist_forward" | "cdist" | "rrelu_with_noise_functional" => {
            args.retain(|(name, _)| !matches!(*name, "N" | "C" | "HxW" | "compute_mode" | "noise"));
            renamed(name).unwrap_or(name)
        }
        // A `view` assumes PyTorch's strides, which the ops before it may not give here.
        "view" if overload != "dtype" => "reshape",
        "view_as" => "reshape_as",
        "nll_loss" => "nll_loss",
        _ => renamed(name).unwrap_or(name),
    }
}

fn renamed(name: &str) -> Option<&'static str> {
    Some(match name {
        "and__" => "bitwise_and",
        "or__" => "bitwise_or",
        "xor__" => "bitwise_xor",
        "lshift__" => "bitwise_left_shift",
        "rshift__" => "bitwise_right_shift",
        "iand__" => "bitwise_and_",
        "ior__" => "bitwise_or_",
        "ixor__" => "bitwise_xor_",
        "ilshift__" => "bitwise_left_shift_",
        "irshift__" => "bitwise_right_shift_",
        "affine_grid_generator" => "affine_grid",
        "cdist_forward" => "cdist",
        "col2im" => "fold",
        "constant_pad_nd" => "pad",
        "cross_entropy_loss" => "cross_entropy",
        "detach_" => "detach",
        "divide" => "div",
        "embedding_bag_forward_only" => "embedding_bag",
        "empty_permuted" => "empty",
        "expit" => "sigmoid",
        "fused_rms_norm" => "rms_norm",
        "grid_sampler" | "grid_sampler_2d" | "grid_sampler_3d" => "grid_sample",
        "im2col" => "unfold",
        "lift_fresh" | "resolve_conj" | "resolve_neg" => "alias",
        "lift_fresh_copy" => "clone",
        "log_sigmoid" | "log_sigmoid_forward" => "logsigmoid",
        "native_batch_norm" | "native_batch_norm_legit" | "native_batch_norm_legit_no_training" => "batch_norm",
        "batch_norm_no_update" => "batch_norm",
        "native_dropout" => "dropout",
        "native_group_norm" => "group_norm",
        "native_layer_norm" => "layer_norm",
        "nll_loss_nd" | "nll_loss_forward" | "nll_loss2d_forward" => "nll_loss",
        "nonzero_numpy" => "where",
        "numpy_T" => "T",
        "pdist_forward" => "pdist",
        "rrelu_with_noise_functional" => "rrelu",
        "subtract" => "sub",
        "weight_norm_interface" => "weight_norm",
        "scaled_dot_product_attention_math" | "scaled_dot_product_flash_attention_for_cpu" => {
            "scaled_dot_product_attention"
        }
        _ => return None,
    })
}

/// ATen numbers some choices that Python names.
fn name_choices(args: &mut Arguments) {
    for (name, arg) in args {
        let words: &[&str] = match *name {
            "reduction" => &["none", "mean", "sum"],
            "interpolation_mode" => &["bilinear", "nearest", "bicubic"],
            "padding_mode" => &["zeros", "border", "reflection"],
            "memory_format" => &["", "contiguous_format", "channels_last", "channels_last_3d", "preserve_format"],
            _ => continue,
        };
        if let Source::Constant(Value::Scalar(Scalar::Int(number))) = *arg
            && let Some(word) = words.get(number as usize)
        {
            *arg = Source::word(word);
        }
    }
}
