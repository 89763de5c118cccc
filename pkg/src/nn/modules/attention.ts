// Multi-head attention.

import * as F from "../../../generated/functional.js";
import { CressetError } from "../../error.js";
import {
  type Arguments,
  bind,
  flag,
  maybeTensor,
  orNull,
  PLACE,
  positive,
  probability,
  tensor,
} from "../../signature.js";
import type { Tensor } from "../../tensor.js";
import { xavierNormal_, xavierUniform_, zeros_ } from "../init.js";
import { layer } from "../layer.js";
import type { Parameter } from "../parameter.js";
import { Linear } from "./linear.js";

const ATTENTION = [
  ["embedDim", positive],
  ["numHeads", positive],
  ["dropout", probability, 0],
  ["bias", flag, true],
  ["addBiasKv", flag, false],
  ["addZeroAttn", flag, false],
  ["kdim", orNull(positive), null],
  ["vdim", orNull(positive), null],
  ["batchFirst", flag, false],
  ...PLACE,
] as const;

const INPUTS = [
  ["query", tensor],
  ["key", tensor],
  ["value", tensor],
  ["keyPaddingMask", maybeTensor, null],
  ["needWeights", flag, true],
  ["attnMask", maybeTensor, null],
  ["averageAttnWeights", flag, true],
  ["isCausal", flag, false],
] as const;

/**
 * `MultiheadAttention(embedDim, numHeads, dropout = 0, bias = true, addBiasKv = false, addZeroAttn = false, kdim, vdim,
 * batchFirst = false)`. A `bool` mask is true where a query may *not* look.
 */
export class MultiheadAttention extends layer(ATTENTION) {
  /** The three projections apart, if keys or values are not as wide as queries. */
  qProjWeight: Parameter | null;
  kProjWeight: Parameter | null;
  vProjWeight: Parameter | null;
  /** Otherwise the three in one. */
  inProjWeight: Parameter | null;
  inProjBias: Parameter | null;
  biasK: Parameter | null;
  biasV: Parameter | null;
  outProj: Linear;

  constructor(...args: Arguments<typeof ATTENTION>) {
    super(...args);
    const { embedDim, numHeads, addBiasKv, bias } = this.given;
    if (embedDim % numHeads !== 0) {
      throw new CressetError("value", `MultiheadAttention: ${numHeads} heads do not divide ${embedDim} features`);
    }
    const [kdim, vdim] = [this.kdim ?? embedDim, this.vdim ?? embedDim];
    const isPacked = kdim === embedDim && vdim === embedDim;
    const parameterIf = (isWanted: boolean, ...shape: number[]) => (isWanted ? this.newParameter(shape) : null);
    this.qProjWeight = parameterIf(!isPacked, embedDim, embedDim);
    this.kProjWeight = parameterIf(!isPacked, embedDim, kdim);
    this.vProjWeight = parameterIf(!isPacked, embedDim, vdim);
    this.inProjWeight = parameterIf(isPacked, 3 * embedDim, embedDim);
    this.inProjBias = parameterIf(bias, 3 * embedDim);
    this.biasK = parameterIf(addBiasKv, 1, 1, embedDim);
    this.biasV = parameterIf(addBiasKv, 1, 1, embedDim);
    this.outProj = new Linear(embedDim, embedDim, bias, this.place);
    this.usePyTorchKeys();

    for (const weight of [this.qProjWeight, this.kProjWeight, this.vProjWeight, this.inProjWeight])
      if (weight) xavierUniform_(weight);
    for (const zeroed of [this.inProjBias, this.outProj.bias]) if (zeroed) zeros_(zeroed);
    for (const learnt of [this.biasK, this.biasV]) if (learnt) xavierNormal_(learnt);
  }

  /** The output, and the attention weights unless `needWeights` is false, which is faster. */
  override forward(...args: Arguments<typeof INPUTS>): [output: Tensor, weights: Tensor | null] {
    const { query, key, value, ...options } = bind("MultiheadAttention.forward", INPUTS, args);
    const { qProjWeight, kProjWeight, vProjWeight, inProjWeight, outProj, training } = this;
    const swapped = (sequence: Tensor) => (this.batchFirst && query.dim() === 3 ? sequence.transpose(0, 1) : sequence);
    // Inputs that are one tensor must stay one, for the op to project them with one product.
    const q = swapped(query);
    const k = key === query ? q : swapped(key);
    const v = value === key ? k : swapped(value);
    const [output, weights = null] = F.multiHeadAttentionForward(
      q,
      k,
      v,
      this.embedDim,
      this.numHeads,
      inProjWeight,
      this.inProjBias,
      this.biasK,
      this.biasV,
      this.addZeroAttn,
      this.dropout,
      outProj.weight,
      outProj.bias,
      { ...options, training, useSeparateProjWeight: !inProjWeight, qProjWeight, kProjWeight, vProjWeight },
    );
    return [swapped(output), weights];
  }
}
