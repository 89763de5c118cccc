//! Where ATen spells an op or an argument differently from PyTorch's Python, whose names the rows have.

use super::graph::Expr;
use crate::{Scalar, table::Value};

const ATTENTION: &str = "scaled_dot_product_attention";

pub(super) type Arguments<'a> = Vec<(&'a str, Expr)>;

/// A row's name, and the targets that it also serves. Where one has more results than the row, they must go unused.
/// It is one string, since a table of strings would add to the download.
const RENAMED: &str = "\
    acosh: arccosh, \
    affine_grid: affine_grid_generator, \
    alias: lift_fresh conj real resolve_conj resolve_neg, \
    asinh: arcsinh, \
    atanh: arctanh, \
    batch_norm: native_batch_norm native_batch_norm_legit native_batch_norm_legit_no_training batch_norm_no_update, \
    bitwise_and: and__, \
    bitwise_and_: iand__, \
    bitwise_left_shift: lshift__, \
    bitwise_left_shift_: ilshift__, \
    bitwise_or: or__, \
    bitwise_or_: ior__, \
    bitwise_right_shift: rshift__, \
    bitwise_right_shift_: irshift__, \
    bitwise_xor: xor__, \
    bitwise_xor_: ixor__, \
    cat: concatenate, \
    cdist: cdist_forward, \
    clone: lift_fresh_copy, \
    cross_entropy: cross_entropy_loss, \
    detach: detach_, \
    div: divide, \
    dropout: native_dropout, \
    embedding_bag: embedding_bag_forward_only, \
    empty: empty_permuted, \
    fold: col2im, \
    grid_sample: grid_sampler grid_sampler_2d grid_sampler_3d, \
    group_norm: native_group_norm, \
    layer_norm: native_layer_norm, \
    logsigmoid: log_sigmoid log_sigmoid_forward, \
    max_unpool: max_unpool2d max_unpool3d, \
    mT: mH adjoint, \
    nll_loss: nll_loss_nd nll_loss2d nll_loss_forward nll_loss2d_forward, \
    outer: ger, \
    pad: constant_pad_nd, \
    pdist: pdist_forward, \
    reshape_as: view_as, \
    resize: resize_, \
    rms_norm: fused_rms_norm, \
    rrelu: rrelu_with_noise_functional, \
    sigmoid: expit, \
    sub: subtract, \
    T: numpy_T matrix_H, \
    trunc: fix, \
    unfold: im2col, \
    vstack: row_stack, \
    weight_norm: weight_norm_interface, \
    where: nonzero_numpy";

/// The name and overload of a target, if it is ATen's, or a custom op that only stands in for one of ATen's.
pub(super) fn in_aten(target: &str) -> Option<(&str, &str)> {
    match target {
        "transformers.grouped_mm_fallback.default" => Some(("grouped_mm", "default")),
        _ => target.strip_prefix("aten.")?.split_once('.'),
    }
}

/// What a row may call an argument that it has no parameter for under ATen's name.
pub(super) fn synonym(name: &str) -> Option<&'static str> {
    Some(match name {
        "self" => "input",
        "train" => "training",
        "output_size" => "size",
        "scale_factors" => "scale_factor",
        "interpolation_mode" => "mode",
        "attn_bias" => "attn_mask",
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
        let mode = Expr::Constant(Value::Word(mode.replace('_', "-").into()));
        args.extend([("mode", mode), ("antialias", Expr::scalar(antialias))]);
        return "interpolate";
    }
    let mut with = |row, name, value| {
        args.push((name, value));
        row
    };
    match stem {
        "reflection_pad" => with("pad", "mode", Expr::word("reflect")),
        "replication_pad" => with("pad", "mode", Expr::word("replicate")),
        "to_copy" => with("to", "copy", Expr::scalar(true)),
        "adaptive_max_pool" => with(name, "return_indices", Expr::scalar(true)),
        _ if name.ends_with("_with_indices") => {
            with(name.trim_end_matches("_with_indices"), "return_indices", Expr::scalar(true))
        }
        "feature_alpha_dropout" | "feature_alpha_dropout_" => {
            with(name.trim_start_matches("feature_"), "by_channel", Expr::scalar(true))
        }
        _ if name.starts_with("scaled_dot_product_") && name != ATTENTION => {
            args.retain(|(name, _)| !matches!(*name, "compute_log_sumexp" | "return_debug_mask"));
            args.push(("enable_gqa", Expr::scalar(true)));
            ATTENTION
        }
        // ATen has a result for each, whether or not it was asked for.
        "unique2" | "unique_dim" | "unique_consecutive" | "unique_dim_consecutive" => {
            args.extend(["return_inverse", "return_counts"].map(|name| (name, Expr::scalar(true))));
            if name.ends_with("consecutive") { "unique_consecutive" } else { "unique" }
        }
        "native_group_norm" | "cdist_forward" | "cdist" | "rrelu_with_noise_functional" => {
            args.retain(|(name, _)| !matches!(*name, "N" | "C" | "HxW" | "compute_mode" | "noise"));
            renamed(name).unwrap_or(name)
        }
        // A `view` assumes PyTorch's strides, which the ops before it may not give here.
        "view" if overload != "dtype" => "reshape",
        _ => renamed(name).unwrap_or(name),
    }
}

fn renamed(name: &str) -> Option<&'static str> {
    let entries = RENAMED.split(',').filter_map(|entry| entry.split_once(':'));
    entries.filter(|(_, targets)| targets.split(' ').any(|target| target == name)).map(|(row, _)| row.trim()).next()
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
        if let Expr::Constant(Value::Scalar(Scalar::Int(number))) = *arg
            && let Some(word) = words.get(number as usize)
        {
            *arg = Expr::word(word);
        }
    }
}
