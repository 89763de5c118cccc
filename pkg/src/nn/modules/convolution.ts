// Convolutions and their transposes, in one to three dimensions.

import * as F from "../../../generated/functional.js";
import { CressetError } from "../../error.js";
import {
  type Arguments,
  bind,
  count,
  either,
  flag,
  listOf,
  oneOf,
  orNull,
  perDimension,
  PLACE,
  positive,
  sizes,
  tensor,
} from "../../signature.js";
import type { Tensor } from "../../tensor.js";
import { type Input, inputOf, layer } from "../layer.js";
import type { Parameter } from "../parameter.js";
import { initializeByFan } from "./linear.js";

const LEADING = [
  ["inChannels", count],
  ["outChannels", count],
  ["kernelSize", sizes],
  ["stride", sizes, 1],
] as const;

const CONVOLUTION = [
  ...LEADING,
  ["padding", either(sizes, oneOf("valid", "same")), 0],
  ["dilation", sizes, 1],
  ["groups", positive, 1],
  ["bias", flag, true],
  ["paddingMode", oneOf("zeros", "reflect", "replicate", "circular"), "zeros"],
  ...PLACE,
] as const;

/** What `Conv1d`, `Conv2d` and `Conv3d` share. */
export abstract class Convolution extends layer(CONVOLUTION) {
  declare kernelSize: number[];
  declare stride: number[];
  declare dilation: number[];
  /** Of shape `[outChannels, inChannels / groups, ...kernelSize]`. */
  weight: Parameter;
  bias: Parameter | null;

  protected constructor(dims: number, args: Arguments<typeof CONVOLUTION>) {
    super(...args);
    spreadOver(dims, this, ["kernelSize", "stride", "padding", "dilation"]);
    if (this.padding === "same" && this.stride.some((step) => step !== 1)) {
      throw new CressetError(
        "value",
        `${new.target.name}: padding "same" needs a stride of 1, not ${this.stride.join(", ")}`,
      );
    }
    this.weight = this.newParameter([this.outChannels, this.inChannels / checkedGroups(this), ...this.kernelSize]);
    this.bias = this.given.bias ? this.newParameter([this.outChannels]) : null;
    this.resetParameters();
  }

  /** Draws the parameters anew. */
  resetParameters(): void {
    initializeByFan(this.weight.numel() / this.weight.size(0), [this.weight, this.bias]);
  }

  override forward(...args: [input: Input]): Tensor {
    const { weight, bias, stride, padding, dilation, groups, paddingMode } = this;
    const convolve = [F.conv1d, F.conv2d, F.conv3d][stride.length - 1] as (...args: unknown[]) => Tensor;
    const input = inputOf(this, args);
    if (paddingMode === "zeros") return convolve(input, weight, bias, stride, padding, dilation, groups);
    return convolve(F.pad(input, this.sides(), paddingMode), weight, bias, stride, 0, dilation, groups);
  }

  /** The padding as `pad` takes it: before and after, from the last dimension back. */
  private sides(): number[] {
    const { padding, kernelSize, dilation } = this;
    const totals = kernelSize.map((size, dim) => {
      if (padding === "same") return (dilation[dim] as number) * (size - 1);
      return padding === "valid" ? 0 : 2 * ((padding as number[])[dim] as number);
    });
    return totals.reverse().flatMap((total) => [Math.floor(total / 2), Math.ceil(total / 2)]);
  }
}

/** `Conv1d(inChannels, outChannels, kernelSize, stride = 1, padding = 0, dilation = 1, groups = 1, bias = true)`. */
export class Conv1d extends Convolution {
  constructor(...args: Arguments<typeof CONVOLUTION>) {
    super(1, args);
  }
}

/** `Conv2d(inChannels, outChannels, kernelSize, stride = 1, padding = 0, dilation = 1, groups = 1, bias = true)`. */
export class Conv2d extends Convolution {
  constructor(...args: Arguments<typeof CONVOLUTION>) {
    super(2, args);
  }
}

/** `Conv3d(inChannels, outChannels, kernelSize, stride = 1, padding = 0, dilation = 1, groups = 1, bias = true)`. */
export class Conv3d extends Convolution {
  constructor(...args: Arguments<typeof CONVOLUTION>) {
    super(3, args);
  }
}

const TRANSPOSED = [
  ...LEADING,
  ["padding", sizes, 0],
  ["outputPadding", sizes, 0],
  ["groups", positive, 1],
  ["bias", flag, true],
  ["dilation", sizes, 1],
  ["paddingMode", oneOf("zeros"), "zeros"],
  ...PLACE,
] as const;
const TRANSPOSED_INPUTS = [
  ["input", tensor],
  ["outputSize", orNull(listOf(count)), null],
] as const;

/** What `ConvTranspose1d`, `ConvTranspose2d` and `ConvTranspose3d` share. */
export abstract class TransposedConvolution extends layer(TRANSPOSED) {
  declare kernelSize: number[];
  declare stride: number[];
  declare padding: number[];
  declare outputPadding: number[];
  declare dilation: number[];
  /** Of shape `[inChannels, outChannels / groups, ...kernelSize]`. */
  weight: Parameter;
  bias: Parameter | null;

  protected constructor(dims: number, args: Arguments<typeof TRANSPOSED>) {
    super(...args);
    spreadOver(dims, this, ["kernelSize", "stride", "padding", "outputPadding", "dilation"]);
    this.weight = this.newParameter([this.inChannels, this.outChannels / checkedGroups(this), ...this.kernelSize]);
    this.bias = this.given.bias ? this.newParameter([this.outChannels]) : null;
    this.resetParameters();
  }

  /** Draws the parameters anew. */
  resetParameters(): void {
    initializeByFan(this.weight.numel() / this.weight.size(0), [this.weight, this.bias]);
  }

  /** `outputSize` chooses among the sizes that a stride leaves open, in place of `outputPadding`. */
  override forward(...args: Arguments<typeof TRANSPOSED_INPUTS>): Tensor {
    const { input, outputSize } = bind(`${this.constructor.name}.forward`, TRANSPOSED_INPUTS, args);
    const { weight, bias, stride, padding, dilation, groups } = this;
    const convolve = [F.convTranspose1d, F.convTranspose2d, F.convTranspose3d][stride.length - 1];
    const outputPadding = outputSize ? this.paddingFor(input.shape, outputSize) : this.outputPadding;
    return (convolve as typeof F.convTranspose1d)(
      input,
      weight,
      bias,
      stride,
      padding,
      outputPadding,
      groups,
      dilation,
    );
  }

  private paddingFor(shape: readonly number[], outputSize: readonly number[]): number[] {
    const dims = this.stride.length;
    const last = (list: readonly number[], dim: number) => list.at(dim - dims) ?? NaN;
    const extras = this.stride.map((step, dim) => {
      const reach = last(this.dilation, dim) * (last(this.kernelSize, dim) - 1) + 1;
      return last(outputSize, dim) - ((last(shape, dim) - 1) * step - 2 * last(this.padding, dim) + reach);
    });
    const fits = extras.every((extra, dim) => extra >= 0 && extra < last(this.stride, dim));
    if (fits && [dims, shape.length].includes(outputSize.length)) return extras;
    const problem = `an input of shape [${shape.join(", ")}] cannot give the size [${outputSize.join(", ")}]`;
    throw new CressetError("shape", `${this.constructor.name}: ${problem}`);
  }
}

/** `ConvTranspose1d(inChannels, outChannels, kernelSize, stride = 1, padding = 0, outputPadding = 0, …)`. */
export class ConvTranspose1d extends TransposedConvolution {
  constructor(...args: Arguments<typeof TRANSPOSED>) {
    super(1, args);
  }
}

/** `ConvTranspose2d(inChannels, outChannels, kernelSize, stride = 1, padding = 0, outputPadding = 0, …)`. */
export class ConvTranspose2d extends TransposedConvolution {
  constructor(...args: Arguments<typeof TRANSPOSED>) {
    super(2, args);
  }
}

/** `ConvTranspose3d(inChannels, outChannels, kernelSize, stride = 1, padding = 0, outputPadding = 0, …)`. */
export class ConvTranspose3d extends TransposedConvolution {
  constructor(...args: Arguments<typeof TRANSPOSED>) {
    super(3, args);
  }
}

/** Makes each of these fields an array with a number for each dimension, unless it is a word. */
function spreadOver(dims: number, module: object, fields: readonly string[]): void {
  for (const field of fields) {
    const value = Reflect.get(module, field) as string | number | readonly number[];
    if (typeof value !== "string")
      Reflect.set(module, field, perDimension(module.constructor.name, field, value, dims));
  }
}

function checkedGroups(module: Convolution | TransposedConvolution): number {
  const { inChannels, outChannels, groups } = module;
  if (inChannels % groups === 0 && outChannels % groups === 0) return groups;
  const problem = `${groups} groups must divide both ${inChannels} and ${outChannels} channels`;
  throw new CressetError("value", `${module.constructor.name}: ${problem}`);
}
