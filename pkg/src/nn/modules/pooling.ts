// Pooling, in one to three dimensions. A `stride` of `null` is the kernel's size.

import * as F from "../../../generated/functional.js";
import { count, either, flag, integer, listOf, orNull, real, type Signature, sizes } from "../../signature.js";
import type { Tensor } from "../../tensor.js";
import { type Input, type LayerClass, thin } from "../layer.js";

const WINDOW = [
  ["kernelSize", sizes],
  ["stride", orNull(sizes), null],
] as const;
const PADDING = ["padding", sizes, 0] as const;
const CEIL_MODE = ["ceilMode", flag, false] as const;
const RETURN_INDICES = ["returnIndices", flag, false] as const;
const OUTPUT_SIZE = ["outputSize", either(count, listOf(orNull(count)))] as const;

const MAX = [...WINDOW, PADDING, ["dilation", sizes, 1], RETURN_INDICES, CEIL_MODE] as const;
const AVERAGE_1D = [...WINDOW, PADDING, CEIL_MODE, ["countIncludePad", flag, true]] as const;
const AVERAGE = [...AVERAGE_1D, ["divisorOverride", orNull(integer), null]] as const;
const POWER = [["normType", real], ...WINDOW, CEIL_MODE] as const;

/** The `forward` of a module that may be asked for indices. */
export interface MaxForward {
  /** The maxima. With `returnIndices` they come with their positions: say so by `forward<[Tensor, Tensor]>(input)`. */
  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- the caller knows how it was made
  forward<Output extends Tensor | [Tensor, Tensor] = Tensor>(input: Input): Output;
}

/* @__NO_SIDE_EFFECTS__ */
function maximum<const Of extends Signature>(
  op: (...args: never[]) => unknown,
  signature: Of,
): LayerClass<Of, MaxForward> {
  return thin(op, signature);
}

/** `MaxPool1d(kernelSize, stride = null, padding = 0, dilation = 1, returnIndices = false, ceilMode = false)`. */
export class MaxPool1d extends maximum(F.maxPool1d, MAX) {}
/** `MaxPool2d(kernelSize, stride = null, padding = 0, dilation = 1, returnIndices = false, ceilMode = false)`. */
export class MaxPool2d extends maximum(F.maxPool2d, MAX) {}
/** `MaxPool3d(kernelSize, stride = null, padding = 0, dilation = 1, returnIndices = false, ceilMode = false)`. */
export class MaxPool3d extends maximum(F.maxPool3d, MAX) {}

/** `AvgPool1d(kernelSize, stride = null, padding = 0, ceilMode = false, countIncludePad = true)`. */
export class AvgPool1d extends thin(F.avgPool1d, AVERAGE_1D) {}
/** `AvgPool2d(kernelSize, stride = null, padding = 0, ceilMode = false, countIncludePad = true, divisorOverride)`. */
export class AvgPool2d extends thin(F.avgPool2d, AVERAGE) {}
/** `AvgPool3d(kernelSize, stride = null, padding = 0, ceilMode = false, countIncludePad = true, divisorOverride)`. */
export class AvgPool3d extends thin(F.avgPool3d, AVERAGE) {}

/** `LPPool1d(normType, kernelSize, stride = null, ceilMode = false)`: the root of each window's sum of powers. */
export class LPPool1d extends thin(F.lpPool1d, POWER) {}
/** `LPPool2d(normType, kernelSize, stride = null, ceilMode = false)`: the root of each window's sum of powers. */
export class LPPool2d extends thin(F.lpPool2d, POWER) {}
/** `LPPool3d(normType, kernelSize, stride = null, ceilMode = false)`: the root of each window's sum of powers. */
export class LPPool3d extends thin(F.lpPool3d, POWER) {}

/** `AdaptiveMaxPool1d(outputSize, returnIndices = false)`. */
export class AdaptiveMaxPool1d extends maximum(F.adaptiveMaxPool1d, [OUTPUT_SIZE, RETURN_INDICES]) {}
/** `AdaptiveMaxPool2d(outputSize, returnIndices = false)`. A size of `null` is the input's. */
export class AdaptiveMaxPool2d extends maximum(F.adaptiveMaxPool2d, [OUTPUT_SIZE, RETURN_INDICES]) {}
/** `AdaptiveMaxPool3d(outputSize, returnIndices = false)`. A size of `null` is the input's. */
export class AdaptiveMaxPool3d extends maximum(F.adaptiveMaxPool3d, [OUTPUT_SIZE, RETURN_INDICES]) {}

/** `AdaptiveAvgPool1d(outputSize)`. */
export class AdaptiveAvgPool1d extends thin(F.adaptiveAvgPool1d, [OUTPUT_SIZE]) {}
/** `AdaptiveAvgPool2d(outputSize)`. A size of `null` is the input's. */
export class AdaptiveAvgPool2d extends thin(F.adaptiveAvgPool2d, [OUTPUT_SIZE]) {}
/** `AdaptiveAvgPool3d(outputSize)`. A size of `null` is the input's. */
export class AdaptiveAvgPool3d extends thin(F.adaptiveAvgPool3d, [OUTPUT_SIZE]) {}
