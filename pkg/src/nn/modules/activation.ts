// Activations and dropout.

import * as F from "../../../generated/functional.js";
import { type Arguments, flag, integer, oneOf, orNull, PLACE, positive, probability, real } from "../../signature.js";
import type { Tensor } from "../../tensor.js";
import { constant_ } from "../init.js";
import { type Input, inputOf, layer, thin } from "../layer.js";

const INPLACE = ["inplace", flag, false] as const;
const ALONG = [["dim", orNull(integer), null]] as const;

/** `CELU(alpha = 1, inplace = false)`: `x` if it is positive, else `alpha (exp(x / alpha) - 1)`. */
export class CELU extends thin(F.celu, [["alpha", real, 1], INPLACE]) {}
/** `ELU(alpha = 1, inplace = false)`: `x` if it is positive, else `alpha (exp(x) - 1)`. */
export class ELU extends thin(F.elu, [["alpha", real, 1], INPLACE]) {}
/** `GELU(approximate = "none")`: `x` times the normal distribution function of `x`. */
export class GELU extends thin(F.gelu, [["approximate", oneOf("none", "tanh"), "none"]]) {}
/** `GLU(dim = -1)`: the first half along `dim`, times the sigmoid of the second. */
export class GLU extends thin(F.glu, [["dim", integer, -1]]) {}
/** `Hardshrink(lambd = 0.5)`: 0 within `±lambd`, else `x`. */
export class Hardshrink extends thin(F.hardshrink, [["lambd", real, 0.5]]) {}
/** `Hardsigmoid(inplace = false)`: `x / 6 + 1 / 2`, clamped to `[0, 1]`. */
export class Hardsigmoid extends thin(F.hardsigmoid, [INPLACE]) {}
/** `Hardswish(inplace = false)`: `x hardsigmoid(x)`. */
export class Hardswish extends thin(F.hardswish, [INPLACE]) {}
/** `Hardtanh(minVal = -1, maxVal = 1, inplace = false)`: `x`, clamped. */
export class Hardtanh extends thin(F.hardtanh, [["minVal", real, -1], ["maxVal", real, 1], INPLACE]) {}
/** `LeakyReLU(negativeSlope = 0.01, inplace = false)`: `x` if it is positive, else `negativeSlope x`. */
export class LeakyReLU extends thin(F.leakyRelu, [["negativeSlope", real, 0.01], INPLACE]) {}
/** `log(sigmoid(x))`. */
export class LogSigmoid extends thin(F.logsigmoid, []) {}
/** `LogSoftmax(dim)`: the logarithm of the softmax. */
export class LogSoftmax extends thin(F.logSoftmax, ALONG) {}
/** `Mish(inplace = false)`: `x tanh(softplus(x))`. */
export class Mish extends thin(F.mish, [INPLACE]) {}
/** `ReLU(inplace = false)`: `max(x, 0)`. */
export class ReLU extends thin(F.relu, [INPLACE]) {}
/** `ReLU6(inplace = false)`: `x`, clamped to `[0, 6]`. */
export class ReLU6 extends thin(F.relu6, [INPLACE]) {}
/** `SELU(inplace = false)`: the ELU that is scaled to keep activations normalised. */
export class SELU extends thin(F.selu, [INPLACE]) {}
/** `1 / (1 + exp(-x))`. */
export class Sigmoid extends thin(F.sigmoid, []) {}
/** `SiLU(inplace = false)`: `x sigmoid(x)`. */
export class SiLU extends thin(F.silu, [INPLACE]) {}
/** `Softmax(dim)`: `exp(x)`, scaled to add up to 1 along `dim`. */
export class Softmax extends thin(F.softmax, ALONG) {}
/** `Softmin(dim)`: the softmax of `-x`. */
export class Softmin extends thin(F.softmin, ALONG) {}
/** `Softplus(beta = 1, threshold = 20)`: `log(1 + exp(beta x)) / beta`, or `x` where `beta x` is past the threshold. */
export class Softplus extends thin(F.softplus, [
  ["beta", real, 1],
  ["threshold", real, 20],
]) {}
/** `Softshrink(lambd = 0.5)`: `x`, moved by `lambd` towards 0. */
export class Softshrink extends thin(F.softshrink, [["lambd", real, 0.5]]) {}
/** `x / (1 + |x|)`. */
export class Softsign extends thin(F.softsign, []) {}
/** The hyperbolic tangent. */
export class Tanh extends thin(F.tanh, []) {}
/** `x - tanh(x)`. */
export class Tanhshrink extends thin(F.tanhshrink, []) {}
/** `Threshold(threshold, value, inplace = false)`: `x` if it is above the threshold, else `value`. */
export class Threshold extends thin(F.threshold, [["threshold", real], ["value", real], INPLACE]) {}

const PRELU = [["numParameters", positive, 1], ["init", real, 0.25], ...PLACE] as const;

/** `PReLU(numParameters = 1, init = 0.25)`: a leaky ReLU that learns its slope, one in all or one for each channel. */
export class PReLU extends layer(PRELU) {
  weight = this.newParameter([this.numParameters]);

  constructor(...args: Arguments<typeof PRELU>) {
    super(...args);
    this.resetParameters();
  }

  /** Sets every slope to `init`. */
  resetParameters(): void {
    constant_(this.weight, this.init);
  }

  override forward(...args: [input: Input]): Tensor {
    return F.prelu(inputOf(this, args), this.weight);
  }
}

const DROPOUT = [["p", probability, 0.5], INPLACE] as const;

/** `Dropout(p = 0.5, inplace = false)`: in training, zeroes each element with probability `p` and scales the rest. */
export class Dropout extends thin(F.dropout, DROPOUT, ["input"], ["training"]) {}
/** `Dropout1d(p = 0.5, inplace = false)`: dropout of whole channels of `[batch, channels, length]`. */
export class Dropout1d extends thin(F.dropout1d, DROPOUT, ["input"], ["training"]) {}
/** `Dropout2d(p = 0.5, inplace = false)`: dropout of whole channels of `[batch, channels, height, width]`. */
export class Dropout2d extends thin(F.dropout2d, DROPOUT, ["input"], ["training"]) {}
/** `Dropout3d(p = 0.5, inplace = false)`: dropout of whole channels of `[batch, channels, depth, height, width]`. */
export class Dropout3d extends thin(F.dropout3d, DROPOUT, ["input"], ["training"]) {}
