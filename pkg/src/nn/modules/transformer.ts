// The transformer, its two stacks and their layers.

import * as F from "../../../generated/functional.js";
import { full } from "../../../generated/torch.js";
import {
  type Arguments,
  bind,
  type Bound,
  callable,
  count,
  either,
  flag,
  kind,
  maybeTensor,
  oneOf,
  orNull,
  PLACE,
  positive,
  probability,
  real,
  tensor,
} from "../../signature.js";
import type { Tensor } from "../../tensor.js";
import { xavierUniform_ } from "../init.js";
import { Module } from "../module.js";
import { Dropout } from "./activation.js";
import { MultiheadAttention } from "./attention.js";
import { ModuleList } from "./containers.js";
import { Linear } from "./linear.js";
import { LayerNorm } from "./normalization.js";

/** A module from one tensor to another. */
export type TensorModule = Module & { forward(input: Tensor): Tensor };

/* @__NO_SIDE_EFFECTS__ */
function moduleLike<Like>() {
  return kind<Module & Like>("a module", (value) => value instanceof Module);
}

const tensorModule = moduleLike<TensorModule>();
const tensorFunction = callable<(input: Tensor) => Tensor>();

const BLOCK = [
  ["dimFeedforward", positive, 2048],
  ["dropout", probability, 0.1],
  ["activation", either(oneOf("relu", "gelu"), either(tensorFunction, tensorModule)), "relu"],
] as const;
const ARRANGEMENT = [
  ["layerNormEps", real, 1e-5],
  ["batchFirst", flag, false],
  ["normFirst", flag, false],
  ["bias", flag, true],
  ...PLACE,
] as const;
const LAYER = [["dModel", positive], ["nhead", positive], ...BLOCK, ...ARRANGEMENT] as const;

type LayerSettings = Bound<typeof LAYER>;

function newAttention({ dModel, nhead, dropout, bias, batchFirst, device, dtype }: LayerSettings): MultiheadAttention {
  return new MultiheadAttention(dModel, nhead, { dropout, bias, batchFirst, device, dtype });
}

function newNorm({ dModel, layerNormEps, bias, device, dtype }: LayerSettings): LayerNorm {
  return new LayerNorm(dModel, { eps: layerNormEps, bias, device, dtype });
}

/** How one attention block is masked. */
interface Masks {
  attnMask: Tensor | null;
  keyPaddingMask: Tensor | null;
  isCausal: boolean;
}

/** What the encoder's and the decoder's layers share. */
export abstract class TransformerLayer extends Module {
  // Only declared, since the constructor assigns the fields in the order of PyTorch's keys.
  declare selfAttn: MultiheadAttention;
  declare linear1: Linear;
  declare dropout: Dropout;
  declare linear2: Linear;
  declare norm1: LayerNorm;
  declare norm2: LayerNorm;
  declare dropout1: Dropout;
  declare dropout2: Dropout;
  /** Whether each block's input is normalised, instead of the sum that follows it. */
  declare normFirst: boolean;
  declare activation: TensorModule | ((input: Tensor) => Tensor);

  protected constructor(settings: LayerSettings, attendsToMemory: boolean) {
    super();
    const { dModel, dimFeedforward, dropout, activation, normFirst, bias, device, dtype } = settings;
    const blocks = attendsToMemory ? [1, 2, 3] : [1, 2];
    this.selfAttn = newAttention(settings);
    if (attendsToMemory) this.addModule("multiheadAttn", newAttention(settings));
    this.linear1 = new Linear(dModel, dimFeedforward, { bias, device, dtype });
    this.dropout = new Dropout(dropout);
    this.linear2 = new Linear(dimFeedforward, dModel, { bias, device, dtype });
    for (const block of blocks) this.addModule(`norm${block}`, newNorm(settings));
    for (const block of blocks) this.addModule(`dropout${block}`, new Dropout(dropout));
    this.normFirst = normFirst;
    this.activation = typeof activation === "string" ? (activation === "relu" ? F.relu : F.gelu) : activation;
    this.usePyTorchKeys();
  }

  /** Adds what `block` makes of `x` to it. */
  protected residual(x: Tensor, norm: LayerNorm, dropout: Dropout, block: (x: Tensor) => Tensor): Tensor {
    const sum = x.add(dropout.forward(block(this.normFirst ? norm.forward(x) : x)));
    return this.normFirst ? sum : norm.forward(sum);
  }

  protected attendToSelf(input: Tensor, masks: Masks): Tensor {
    return this.residual(input, this.norm1, this.dropout1, (x) => attend(this.selfAttn, x, x, masks));
  }

  protected feedForward(x: Tensor): Tensor {
    const [hidden, { activation }] = [this.linear1.forward(x), this];
    return this.linear2.forward(
      this.dropout.forward(activation instanceof Module ? activation.forward(hidden) : activation(hidden)),
    );
  }
}

function attend(attention: MultiheadAttention, x: Tensor, memory: Tensor, masks: Masks): Tensor {
  return attention.forward(x, memory, memory, { ...masks, needWeights: false })[0];
}

/** A hint that a mask is the causal one. PyTorch finds that out from the mask for `null`; the result is the same. */
const hint = orNull(flag);

const ENCODER_LAYER_INPUTS = [
  ["src", tensor],
  ["srcMask", maybeTensor, null],
  ["srcKeyPaddingMask", maybeTensor, null],
  ["isCausal", flag, false],
] as const;

/** `TransformerEncoderLayer(dModel, nhead, dimFeedforward = 2048, dropout = 0.1, activation = "relu", …)`. */
export class TransformerEncoderLayer extends TransformerLayer {
  constructor(...args: Arguments<typeof LAYER>) {
    super(bind("TransformerEncoderLayer", LAYER, args), false);
  }

  /** Self-attention, then a feed-forward block. */
  override forward(...args: Arguments<typeof ENCODER_LAYER_INPUTS>): Tensor {
    const { src, srcMask, srcKeyPaddingMask, isCausal } = bind(
      "TransformerEncoderLayer.forward",
      ENCODER_LAYER_INPUTS,
      args,
    );
    const attended = this.attendToSelf(src, { attnMask: srcMask, keyPaddingMask: srcKeyPaddingMask, isCausal });
    return this.residual(attended, this.norm2, this.dropout2, (x) => this.feedForward(x));
  }
}

const TARGET_MASKS = [
  ["tgtMask", maybeTensor, null],
  ["memoryMask", maybeTensor, null],
] as const;
const TARGET_PADDING = [
  ["tgtKeyPaddingMask", maybeTensor, null],
  ["memoryKeyPaddingMask", maybeTensor, null],
] as const;
const TARGET_HINTS = [
  ["tgtIsCausal", hint, null],
  ["memoryIsCausal", flag, false],
] as const;
const DECODER_INPUTS = [
  ["tgt", tensor],
  ["memory", tensor],
  ...TARGET_MASKS,
  ...TARGET_PADDING,
  ...TARGET_HINTS,
] as const;

/** `TransformerDecoderLayer(dModel, nhead, dimFeedforward = 2048, dropout = 0.1, activation = "relu", …)`. */
export class TransformerDecoderLayer extends TransformerLayer {
  declare multiheadAttn: MultiheadAttention;
  declare norm3: LayerNorm;
  declare dropout3: Dropout;

  constructor(...args: Arguments<typeof LAYER>) {
    super(bind("TransformerDecoderLayer", LAYER, args), true);
  }

  /** Self-attention, attention to `memory`, then a feed-forward block. */
  override forward(...args: Arguments<typeof DECODER_INPUTS>): Tensor {
    const given = bind("TransformerDecoderLayer.forward", DECODER_INPUTS, args);
    const own = {
      attnMask: given.tgtMask,
      keyPaddingMask: given.tgtKeyPaddingMask,
      isCausal: given.tgtIsCausal ?? false,
    };
    const other = {
      attnMask: given.memoryMask,
      keyPaddingMask: given.memoryKeyPaddingMask,
      isCausal: given.memoryIsCausal,
    };
    const attended = this.attendToSelf(given.tgt, own);
    const informed = this.residual(attended, this.norm2, this.dropout2, (x) =>
      attend(this.multiheadAttn, x, given.memory, other),
    );
    return this.residual(informed, this.norm3, this.dropout3, (x) => this.feedForward(x));
  }
}

/** Copies of one layer, and a last normalisation. */
export abstract class TransformerStack<Each extends Module> extends Module {
  layers: ModuleList<Each>;
  numLayers: number;
  norm: TensorModule | null;

  protected constructor(layer: Each, numLayers: number, norm: TensorModule | null) {
    super();
    this.layers = new ModuleList(Array.from({ length: numLayers }, () => layer.deepCopy()));
    [this.numLayers, this.norm] = [numLayers, norm];
  }

  /** Takes `input` through each layer, and then the normalisation. */
  protected pass(input: Tensor, through: (layer: Each, x: Tensor) => Tensor): Tensor {
    const output = [...this.layers].reduce((x, layer) => through(layer, x), input);
    return this.norm?.forward(output) ?? output;
  }
}

const STACK = [
  ["numLayers", count],
  ["norm", orNull(tensorModule), null],
] as const;
const ENCODER = [
  ["encoderLayer", moduleLike<TransformerEncoderLayer>()],
  ...STACK,
  ["enableNestedTensor", flag, true],
  ["maskCheck", flag, true],
] as const;
const ENCODER_INPUTS = [
  ["src", tensor],
  ["mask", maybeTensor, null],
  ["srcKeyPaddingMask", maybeTensor, null],
  ["isCausal", hint, null],
] as const;
const DECODER = [["decoderLayer", moduleLike<TransformerDecoderLayer>()], ...STACK] as const;

/** `TransformerEncoder(encoderLayer, numLayers, norm = null)`: that many copies of the layer. */
export class TransformerEncoder extends TransformerStack<TransformerEncoderLayer> {
  constructor(...args: Arguments<typeof ENCODER>) {
    const { encoderLayer, numLayers, norm } = bind("TransformerEncoder", ENCODER, args);
    super(encoderLayer, numLayers, norm);
  }

  override forward(...args: Arguments<typeof ENCODER_INPUTS>): Tensor {
    const { src, mask, srcKeyPaddingMask, isCausal } = bind("TransformerEncoder.forward", ENCODER_INPUTS, args);
    return this.pass(src, (layer, x) => layer.forward(x, mask, srcKeyPaddingMask, isCausal ?? false));
  }
}

/** `TransformerDecoder(decoderLayer, numLayers, norm = null)`: that many copies of the layer. */
export class TransformerDecoder extends TransformerStack<TransformerDecoderLayer> {
  constructor(...args: Arguments<typeof DECODER>) {
    const { decoderLayer, numLayers, norm } = bind("TransformerDecoder", DECODER, args);
    super(decoderLayer, numLayers, norm);
  }

  override forward(...args: Arguments<typeof DECODER_INPUTS>): Tensor {
    const { tgt, memory, ...masks } = bind("TransformerDecoder.forward", DECODER_INPUTS, args);
    return this.pass(tgt, (layer, x) => layer.forward(x, memory, masks));
  }
}

/** What can stand in for a transformer's encoder or decoder. */
export type StandIn<Like extends Module> = Module & Pick<Like, "forward">;

const TRANSFORMER = [
  ["dModel", positive, 512],
  ["nhead", positive, 8],
  ["numEncoderLayers", count, 6],
  ["numDecoderLayers", count, 6],
  ...BLOCK,
  ["customEncoder", orNull(moduleLike<StandIn<TransformerEncoder>>()), null],
  ["customDecoder", orNull(moduleLike<StandIn<TransformerDecoder>>()), null],
  ...ARRANGEMENT,
] as const;
const TRANSFORMER_INPUTS = [
  ["src", tensor],
  ["tgt", tensor],
  ["srcMask", maybeTensor, null],
  ...TARGET_MASKS,
  ["srcKeyPaddingMask", maybeTensor, null],
  ...TARGET_PADDING,
  ["srcIsCausal", hint, null],
  ...TARGET_HINTS,
] as const;
const MASK = [["sz", count], ...PLACE] as const;

/** `Transformer(dModel = 512, nhead = 8, numEncoderLayers = 6, numDecoderLayers = 6, dimFeedforward = 2048, …)`. */
export class Transformer extends Module {
  encoder: StandIn<TransformerEncoder>;
  decoder: StandIn<TransformerDecoder>;
  dModel: number;
  nhead: number;
  batchFirst: boolean;

  constructor(...args: Arguments<typeof TRANSFORMER>) {
    super();
    const { numEncoderLayers, numDecoderLayers, customEncoder, customDecoder, ...layer } = bind(
      "Transformer",
      TRANSFORMER,
      args,
    );
    this.encoder =
      customEncoder ?? new TransformerEncoder(new TransformerEncoderLayer(layer), numEncoderLayers, newNorm(layer));
    this.decoder =
      customDecoder ?? new TransformerDecoder(new TransformerDecoderLayer(layer), numDecoderLayers, newNorm(layer));
    [this.dModel, this.nhead, this.batchFirst] = [layer.dModel, layer.nhead, layer.batchFirst];
    for (const parameter of this.parameters()) if (parameter.dim() > 1) xavierUniform_(parameter);
  }

  /** The causal mask for `sz` positions: -∞ above the diagonal, and 0 elsewhere. */
  static generateSquareSubsequentMask(...args: Arguments<typeof MASK>): Tensor {
    const { sz, ...place } = bind("generateSquareSubsequentMask", MASK, args);
    return full([sz, sz], -Infinity, place).triu_(1);
  }

  /** Encodes `src`, and decodes `tgt` with the result as its memory. */
  override forward(...args: Arguments<typeof TRANSFORMER_INPUTS>): Tensor {
    const { src, tgt, srcMask, srcKeyPaddingMask, srcIsCausal, ...masks } = bind(
      "Transformer.forward",
      TRANSFORMER_INPUTS,
      args,
    );
    return this.decoder.forward(
      tgt,
      this.encoder.forward(src, { mask: srcMask, srcKeyPaddingMask, isCausal: srcIsCausal }),
      masks,
    );
  }
}
