// Linear maps and lookup tables.

import * as F from "../../../generated/functional.js";
import { CressetError } from "../../error.js";
import { type Arguments, bind, count, flag, integer, orNull, PLACE, real, tensor } from "../../signature.js";
import { type Tensor, tensorSlot } from "../../tensor.js";
import { normal_, uniform_, zeros_ } from "../init.js";
import { type Input, inputOf, layer } from "../layer.js";
import { Parameter } from "../parameter.js";

/** PyTorch's default for most weights and biases: uniform within `±1 / √fan`. */
export function initializeByFan(fan: number, parameters: readonly (Parameter | null)[]): void {
  const bound = fan > 0 ? 1 / Math.sqrt(fan) : 0;
  for (const parameter of parameters) if (parameter) uniform_(parameter, -bound, bound);
}

const LINEAR = [["inFeatures", count], ["outFeatures", count], ["bias", flag, true], ...PLACE] as const;

/** `Linear(inFeatures, outFeatures, bias = true)`: `input @ weight.T + bias`. */
export class Linear extends layer(LINEAR) {
  /** Of shape `[outFeatures, inFeatures]`. */
  weight = this.newParameter([this.outFeatures, this.inFeatures]);
  bias = this.given.bias ? this.newParameter([this.outFeatures]) : null;

  constructor(...args: Arguments<typeof LINEAR>) {
    super(...args);
    this.resetParameters();
  }

  /** Draws the parameters anew. */
  resetParameters(): void {
    initializeByFan(this.inFeatures, [this.weight, this.bias]);
  }

  override forward(...args: [input: Input]): Tensor {
    return F.linear(inputOf(this, args), this.weight, this.bias);
  }
}

const BILINEAR = [
  ["in1Features", count],
  ["in2Features", count],
  ["outFeatures", count],
  ["bias", flag, true],
  ...PLACE,
] as const;
const TWO_INPUTS = [
  ["input1", tensor],
  ["input2", tensor],
] as const;

/** `Bilinear(in1Features, in2Features, outFeatures, bias = true)`: `input1 @ weight[k] @ input2 + bias[k]`. */
export class Bilinear extends layer(BILINEAR) {
  weight = this.newParameter([this.outFeatures, this.in1Features, this.in2Features]);
  bias = this.given.bias ? this.newParameter([this.outFeatures]) : null;

  constructor(...args: Arguments<typeof BILINEAR>) {
    super(...args);
    this.resetParameters();
  }

  /** Draws the parameters anew. */
  resetParameters(): void {
    initializeByFan(this.in1Features, [this.weight, this.bias]);
  }

  override forward(...args: Arguments<typeof TWO_INPUTS>): Tensor {
    const { input1, input2 } = bind("Bilinear.forward", TWO_INPUTS, args);
    return F.bilinear(input1, input2, this.weight, this.bias);
  }
}

const LOOKUP = [
  ["paddingIdx", orNull(integer), null],
  ["maxNorm", orNull(real), null],
  ["normType", real, 2],
  ["scaleGradByFreq", flag, false],
  ["sparse", flag, false],
] as const;
const EMBEDDING = [["numEmbeddings", count], ["embeddingDim", count], ...LOOKUP, ...PLACE] as const;
const PRETRAINED = [["freeze", flag, true], ...LOOKUP] as const;

/**
 * `Embedding(numEmbeddings, embeddingDim, paddingIdx = null, maxNorm = null, normType = 2, scaleGradByFreq = false)`:
 * the rows of `weight` that its input names. The row `paddingIdx` starts as zeros and gets no gradient.
 */
export class Embedding extends layer(EMBEDDING) {
  /** Of shape `[numEmbeddings, embeddingDim]`. */
  weight = this.newParameter([this.numEmbeddings, this.embeddingDim]);

  constructor(...args: Arguments<typeof EMBEDDING>) {
    super(...args);
    this.paddingIdx = rowAmong(this.paddingIdx, this.numEmbeddings);
    this.resetParameters();
  }

  /** An embedding that shares the memory of `embeddings`, and is not trained unless `freeze` is false. */
  static fromPretrained(embeddings: Tensor, ...args: Arguments<typeof PRETRAINED>): Embedding {
    tensorSlot("fromPretrained", "embeddings", embeddings);
    const { freeze, paddingIdx, ...lookup } = bind("fromPretrained", PRETRAINED, args);
    if (embeddings.dim() !== 2) {
      throw new CressetError("shape", `fromPretrained: a matrix is needed, not shape [${embeddings.shape.join(", ")}]`);
    }
    const [numEmbeddings, embeddingDim] = embeddings.shape as [number, number];
    return Object.assign(new Embedding(0, embeddingDim, lookup), {
      numEmbeddings,
      paddingIdx: rowAmong(paddingIdx, numEmbeddings),
      weight: new Parameter(embeddings, !freeze),
    });
  }

  /** Draws the parameters anew. */
  resetParameters(): void {
    normal_(this.weight);
    if (this.paddingIdx !== null) zeros_(this.weight.select(0, this.paddingIdx)).dispose();
  }

  override forward(...args: [input: Input]): Tensor {
    const { weight, paddingIdx, maxNorm, normType, scaleGradByFreq, sparse } = this;
    return F.embedding(inputOf(this, args), weight, paddingIdx, maxNorm, normType, scaleGradByFreq, sparse);
  }
}

function rowAmong(row: number | null, rows: number): number | null {
  if (row === null) return null;
  if (row >= -rows && row < rows) return (row + rows) % rows;
  throw new CressetError("index", `Embedding: paddingIdx ${row} is out of range for ${rows} embeddings`);
}
