// Modules that rearrange, resize or pad their input.

import * as F from "../../../generated/functional.js";
import { flatten } from "../../../generated/torch.js";
import {
  either,
  flag,
  integer,
  listOf,
  oneOf,
  orNull,
  perDimension,
  positive,
  real,
  type Signature,
  sizes,
} from "../../signature.js";
import type { Tensor } from "../../tensor.js";
import { type Forward, type Input, inputOf, layer, type LayerClass, thin } from "../layer.js";
import { Module } from "../module.js";

/** Passes its input on as it is. It takes any arguments, so that it can stand in for any module. */
export class Identity extends Module {
  constructor(...ignored: unknown[]);
  // eslint-disable-next-line @typescript-eslint/no-useless-constructor -- it is there for its signature
  constructor() {
    super();
  }

  override forward<Value>(input: Value): Value {
    return input;
  }
}

/** `Flatten(startDim = 1, endDim = -1)`: merges those dimensions into one. */
export class Flatten extends thin(flatten, [
  ["startDim", integer, 1],
  ["endDim", integer, -1],
]) {}

/** `Unflatten(dim, unflattenedSize)`: splits one dimension into several. */
export class Unflatten extends layer([
  ["dim", integer],
  ["unflattenedSize", listOf(integer)],
]) {
  override forward(...args: [input: Input]): Tensor {
    return inputOf(this, args).unflatten(this.dim, this.unflattenedSize);
  }
}

/** `PixelShuffle(upscaleFactor)`: moves channels into height and width. */
export class PixelShuffle extends thin(F.pixelShuffle, [["upscaleFactor", positive]]) {}
/** `PixelUnshuffle(downscaleFactor)`: moves height and width into channels. */
export class PixelUnshuffle extends thin(F.pixelUnshuffle, [["downscaleFactor", positive]]) {}

/** `Upsample(size = null, scaleFactor = null, mode = "nearest", alignCorners = null)`: `interpolate`. */
export class Upsample extends thin(F.interpolate, [
  ["size", orNull(sizes), null],
  ["scaleFactor", orNull(either(real, listOf(real))), null],
  ["mode", oneOf("nearest", "nearest-exact", "linear", "bilinear", "bicubic", "trilinear", "area"), "nearest"],
  ["alignCorners", orNull(flag), null],
  ["recomputeScaleFactor", orNull(flag), null],
]) {}

const SLIDING = [
  ["kernelSize", sizes],
  ["dilation", sizes, 1],
  ["padding", sizes, 0],
  ["stride", sizes, 1],
] as const;

/** `Unfold(kernelSize, dilation = 1, padding = 0, stride = 1)`: an image's sliding blocks, as columns. */
export class Unfold extends thin(F.unfold, SLIDING) {}
/** `Fold(outputSize, kernelSize, dilation = 1, padding = 0, stride = 1)`: adds sliding blocks up into an image. */
export class Fold extends thin(F.fold, [["outputSize", sizes], ...SLIDING]) {}

const SIDES = [["padding", either(integer, listOf(integer))]] as const;
const FILLED = [...SIDES, ["value", real]] as const;

/** `padding` is one number for all sides, or what goes before and after each dimension, from the last back. */
/* @__NO_SIDE_EFFECTS__ */
function padder<const Of extends Signature>(
  dims: number,
  mode: "constant" | "reflect" | "replicate" | "circular",
  signature: Of,
): LayerClass<Of, Forward<["input"]>> {
  const pad = (input: Tensor, { padding, value }: { padding: number | number[]; value?: number }) =>
    F.pad(input, perDimension("pad", "padding", padding, 2 * dims), mode, value ?? null);
  return thin(pad, signature);
}

/** `ConstantPad1d(padding, value)`: pads the last dimension with `value`. */
export class ConstantPad1d extends padder(1, "constant", FILLED) {}
/** `ConstantPad2d(padding, value)`: pads left, right, top and bottom with `value`. */
export class ConstantPad2d extends padder(2, "constant", FILLED) {}
/** `ConstantPad3d(padding, value)`: pads left, right, top, bottom, front and back with `value`. */
export class ConstantPad3d extends padder(3, "constant", FILLED) {}
/** `ZeroPad1d(padding)`: pads the last dimension with zeros. */
export class ZeroPad1d extends padder(1, "constant", SIDES) {}
/** `ZeroPad2d(padding)`: pads left, right, top and bottom with zeros. */
export class ZeroPad2d extends padder(2, "constant", SIDES) {}
/** `ZeroPad3d(padding)`: pads left, right, top, bottom, front and back with zeros. */
export class ZeroPad3d extends padder(3, "constant", SIDES) {}
/** `ReflectionPad1d(padding)`: pads the last dimension with its mirror image. */
export class ReflectionPad1d extends padder(1, "reflect", SIDES) {}
/** `ReflectionPad2d(padding)`: pads the last two dimensions with their mirror images. */
export class ReflectionPad2d extends padder(2, "reflect", SIDES) {}
/** `ReflectionPad3d(padding)`: pads the last three dimensions with their mirror images. */
export class ReflectionPad3d extends padder(3, "reflect", SIDES) {}
/** `ReplicationPad1d(padding)`: pads the last dimension by repeating its edges. */
export class ReplicationPad1d extends padder(1, "replicate", SIDES) {}
/** `ReplicationPad2d(padding)`: pads the last two dimensions by repeating their edges. */
export class ReplicationPad2d extends padder(2, "replicate", SIDES) {}
/** `ReplicationPad3d(padding)`: pads the last three dimensions by repeating their edges. */
export class ReplicationPad3d extends padder(3, "replicate", SIDES) {}
/** `CircularPad1d(padding)`: pads the last dimension by wrapping around. */
export class CircularPad1d extends padder(1, "circular", SIDES) {}
/** `CircularPad2d(padding)`: pads the last two dimensions by wrapping around. */
export class CircularPad2d extends padder(2, "circular", SIDES) {}
/** `CircularPad3d(padding)`: pads the last three dimensions by wrapping around. */
export class CircularPad3d extends padder(3, "circular", SIDES) {}
