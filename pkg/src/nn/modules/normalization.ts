// Modules that normalise: by layer, group, batch and instance.

import * as F from "../../../generated/functional.js";
import { ones, zeros } from "../../../generated/torch.js";
import { CressetError } from "../../error.js";
import { type Arguments, type Bound, count, flag, orNull, PLACE, positive, real, sizes } from "../../signature.js";
import type { Tensor } from "../../tensor.js";
import { ones_, zeros_ } from "../init.js";
import { type Input, inputOf, Layer, layer, thin } from "../layer.js";
import type { Parameter } from "../parameter.js";

function makeNeutral({ weight, bias }: { weight: Parameter | null; bias?: Parameter | null }): void {
  if (weight) ones_(weight);
  if (bias) zeros_(bias);
}

const LAYER_NORM = [
  ["normalizedShape", sizes],
  ["eps", real, 1e-5],
  ["elementwiseAffine", flag, true],
  ["bias", flag, true],
  ...PLACE,
] as const;

/** `LayerNorm(normalizedShape, eps = 1e-5, elementwiseAffine = true, bias = true)`: over the last dimensions. */
export class LayerNorm extends layer(LAYER_NORM) {
  override normalizedShape = [this.given.normalizedShape].flat();
  weight = this.elementwiseAffine ? this.newParameter(this.normalizedShape) : null;
  bias = this.elementwiseAffine && this.given.bias ? this.newParameter(this.normalizedShape) : null;

  constructor(...args: Arguments<typeof LAYER_NORM>) {
    super(...args);
    this.resetParameters();
  }

  /** Sets the weight to ones and the bias to zeros. */
  resetParameters(): void {
    makeNeutral(this);
  }

  override forward(...args: [input: Input]): Tensor {
    return F.layerNorm(inputOf(this, args), this.normalizedShape, this.weight, this.bias, this.eps);
  }
}

const RMS_NORM = [
  ["normalizedShape", sizes],
  ["eps", orNull(real), null],
  ["elementwiseAffine", flag, true],
  ...PLACE,
] as const;

/** `RMSNorm(normalizedShape, eps = null, elementwiseAffine = true)`: divides by the root mean square. */
export class RMSNorm extends layer(RMS_NORM) {
  override normalizedShape = [this.given.normalizedShape].flat();
  weight = this.elementwiseAffine ? this.newParameter(this.normalizedShape) : null;

  constructor(...args: Arguments<typeof RMS_NORM>) {
    super(...args);
    this.resetParameters();
  }

  /** Sets the weight to ones. */
  resetParameters(): void {
    makeNeutral(this);
  }

  override forward(x: Tensor): Tensor {
    return F.rmsNorm(x, this.normalizedShape, this.weight, this.eps);
  }
}

const GROUP_NORM = [
  ["numGroups", positive],
  ["numChannels", count],
  ["eps", real, 1e-5],
  ["affine", flag, true],
  ...PLACE,
] as const;

/** `GroupNorm(numGroups, numChannels, eps = 1e-5, affine = true)`: over each group of channels of each sample. */
export class GroupNorm extends layer(GROUP_NORM) {
  weight = this.affine ? this.newParameter([this.numChannels]) : null;
  bias = this.affine ? this.newParameter([this.numChannels]) : null;

  constructor(...args: Arguments<typeof GROUP_NORM>) {
    super(...args);
    if (this.numChannels % this.numGroups !== 0) {
      throw new CressetError("value", `GroupNorm: ${this.numGroups} groups do not divide ${this.numChannels} channels`);
    }
    this.resetParameters();
  }

  /** Sets the weight to ones and the bias to zeros. */
  resetParameters(): void {
    makeNeutral(this);
  }

  override forward(...args: [input: Input]): Tensor {
    return F.groupNorm(inputOf(this, args), this.numGroups, this.weight, this.bias, this.eps);
  }
}

/** `LocalResponseNorm(size, alpha = 1e-4, beta = 0.75, k = 1)`: over neighbouring channels. */
export class LocalResponseNorm extends thin(F.localResponseNorm, [
  ["size", positive],
  ["alpha", real, 1e-4],
  ["beta", real, 0.75],
  ["k", real, 1],
]) {}

/* @__NO_SIDE_EFFECTS__ */
function runningSignature(byDefault: boolean) {
  return [
    ["numFeatures", count],
    ["eps", real, 1e-5],
    ["momentum", orNull(real), 0.1],
    ["affine", flag, byDefault],
    ["trackRunningStats", flag, byDefault],
    ...PLACE,
  ] as const;
}

const BATCH_NORM = runningSignature(true);
const INSTANCE_NORM = runningSignature(false);

/** What batch and instance norms share: a weight and bias for each channel, and running statistics. */
export abstract class RunningNorm extends Layer<Bound<typeof BATCH_NORM>> {
  declare numFeatures: number;
  declare eps: number;
  /** How much of each batch's statistics goes into the running ones. */
  declare momentum: number | null;
  declare affine: boolean;
  declare trackRunningStats: boolean;
  declare runningMean: Tensor | null;
  declare runningVar: Tensor | null;
  declare numBatchesTracked: Tensor | null;
  weight = this.given.affine ? this.newParameter([this.given.numFeatures]) : null;
  bias = this.given.affine ? this.newParameter([this.given.numFeatures]) : null;

  /** The numbers of dimensions that an input may have, fewest first. */
  protected abstract readonly ranks: readonly number[];

  protected constructor(signature: typeof BATCH_NORM, args: readonly unknown[]) {
    super(signature, args);
    const { numFeatures, trackRunningStats, place } = this;
    this.registerBuffer("runningMean", trackRunningStats ? zeros([numFeatures], place) : null);
    this.registerBuffer("runningVar", trackRunningStats ? ones([numFeatures], place) : null);
    this.registerBuffer("numBatchesTracked", trackRunningStats ? zeros([], { ...place, dtype: "int64" }) : null);
    this.usePyTorchKeys();
    this.resetParameters();
  }

  /** Forgets the running statistics. */
  resetRunningStats(): void {
    this.runningMean?.zero_();
    this.runningVar?.fill_(1);
    this.numBatchesTracked?.zero_();
  }

  /** Sets the weight to ones and the bias to zeros, and forgets the running statistics. */
  resetParameters(): void {
    this.resetRunningStats();
    makeNeutral(this);
  }

  protected checkedInput(args: readonly unknown[]): Tensor {
    const input = inputOf(this, args);
    if (this.ranks.includes(input.dim())) return input;
    const wanted = this.ranks.join(" or ");
    const problem = `the input must have ${wanted} dimensions, but has shape [${input.shape.join(", ")}]`;
    throw new CressetError("shape", `${this.constructor.name}: ${problem}`);
  }
}

/** What `BatchNorm1d`, `BatchNorm2d` and `BatchNorm3d` share. A `momentum` of `null` averages all batches equally. */
export abstract class BatchNorm extends RunningNorm {
  constructor(...args: Arguments<typeof BATCH_NORM>) {
    super(BATCH_NORM, args);
  }

  override forward(...args: [input: Input]): Tensor {
    const input = this.checkedInput(args);
    const { runningMean, runningVar, numBatchesTracked, training, momentum } = this;
    const normalize = (mean: Tensor | null, variance: Tensor | null, share: number) =>
      F.batchNorm(input, mean, variance, this.weight, this.bias, training || !mean, share, this.eps);
    if (!training) return normalize(runningMean, runningVar, 0);
    if (!this.trackRunningStats || !runningMean || !runningVar || !numBatchesTracked) return normalize(null, null, 0);
    numBatchesTracked.add_(1);
    if (momentum !== null) return normalize(runningMean, runningVar, momentum);

    // The batch's share is one over a count that may be on the GPU, so the averaging is done there too.
    const [mean, variance] = [runningMean.clone(), runningVar.clone()];
    const output = normalize(mean, variance, 1);
    runningMean.add_(mean.sub(runningMean).div_(numBatchesTracked));
    runningVar.add_(variance.sub(runningVar).div_(numBatchesTracked));
    return output;
  }
}

/** `BatchNorm1d(numFeatures, eps = 1e-5, momentum = 0.1, affine = true, trackRunningStats = true)`. */
export class BatchNorm1d extends BatchNorm {
  protected readonly ranks = [2, 3];
}

/** `BatchNorm2d(numFeatures, eps = 1e-5, momentum = 0.1, affine = true, trackRunningStats = true)`. */
export class BatchNorm2d extends BatchNorm {
  protected readonly ranks = [4];
}

/** `BatchNorm3d(numFeatures, eps = 1e-5, momentum = 0.1, affine = true, trackRunningStats = true)`. */
export class BatchNorm3d extends BatchNorm {
  protected readonly ranks = [5];
}

/** What `InstanceNorm1d`, `InstanceNorm2d` and `InstanceNorm3d` share. */
export abstract class InstanceNorm extends RunningNorm {
  constructor(...args: Arguments<typeof INSTANCE_NORM>) {
    super(INSTANCE_NORM, args);
  }

  override forward(...args: [input: Input]): Tensor {
    const input = this.checkedInput(args);
    const { runningMean, runningVar, weight, bias, momentum, eps } = this;
    const useInputStats = this.training || !this.trackRunningStats;
    const normalize = (batch: Tensor) =>
      F.instanceNorm(batch, runningMean, runningVar, weight, bias, useInputStats, momentum ?? 0, eps);
    return input.dim() === this.ranks[0] ? normalize(input.unsqueeze(0)).squeeze(0) : normalize(input);
  }
}

/** `InstanceNorm1d(numFeatures, eps = 1e-5, momentum = 0.1, affine = false, trackRunningStats = false)`. */
export class InstanceNorm1d extends InstanceNorm {
  protected readonly ranks = [2, 3];
}

/** `InstanceNorm2d(numFeatures, eps = 1e-5, momentum = 0.1, affine = false, trackRunningStats = false)`. */
export class InstanceNorm2d extends InstanceNorm {
  protected readonly ranks = [3, 4];
}

/** `InstanceNorm3d(numFeatures, eps = 1e-5, momentum = 0.1, affine = false, trackRunningStats = false)`. */
export class InstanceNorm3d extends InstanceNorm {
  protected readonly ranks = [4, 5];
}
