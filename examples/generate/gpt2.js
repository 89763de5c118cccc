// GPT-2, for writing text one token after another.

import * as torch from "cresset";
import { unsupported } from "./unsupported.js";

const F = torch.nn.functional;

/** The matrix that scores the tokens, in a model that does not use its embeddings for that. */
const HEAD = "lm_head.weight";

/** @param {torch.Tensor} x */
const tanhGelu = (x) => F.gelu(x, { approximate: "tanh" });

/** @type {Map<string, (x: torch.Tensor) => torch.Tensor>} By their names in `config.json`. */
const ACTIVATIONS = new Map([
  ["gelu_new", tanhGelu],
  ["gelu_fast", tanhGelu],
  ["gelu_pytorch_tanh", tanhGelu],
  ["gelu", (x) => F.gelu(x)],
  ["relu", (x) => F.relu(x)],
  ["silu", (x) => F.silu(x)],
  ["swish", (x) => F.silu(x)],
]);

/**
 * The part of `config.json` that the weights' shapes do not tell.
 * @typedef {object} Config
 * @property {number} n_layer
 * @property {number} n_head
 * @property {number} n_positions
 * @property {number} layer_norm_epsilon
 * @property {string} [activation_function]
 * @property {boolean} [scale_attn_weights]
 * @property {boolean} [scale_attn_by_inverse_layer_idx]
 */

/** @param {Config} config */
function activationOf({ activation_function: name = "gelu_new" }) {
  const activation = ACTIVATIONS.get(name);
  if (!activation) throw unsupported(name);
  return activation;
}

/** A model, with the text that it has read. */
export class Gpt2 {
  /** How many tokens it has read. */
  #seen = 0;
  #config;
  #weights;
  #activate;
  /** The keys and values of the tokens so far, with room for the rest: `[blocks, 2, heads, capacity, width]`. */
  #caches;

  /**
   * With room for a text of `capacity` tokens.
   * @param {Config} config
   * @param {Record<string, torch.Tensor>} weights
   * @param {number} capacity
   */
  constructor(config, weights, capacity) {
    this.#config = config;
    this.#weights = weights;
    this.#activate = activationOf(config);
    const positions = this.#weight("wpe.weight");
    this.#caches = positions.newZeros([config.n_layer, 2, config.n_head, capacity, positions.size(1) / config.n_head]);
  }

  /**
   * Refuses a model that needs what this example lacks.
   * @param {Config} config
   */
  static check(config) {
    activationOf(config);
  }

  /**
   * The weight `key` quantised, if it gains by that. The matrix that scores the tokens always gets 8 bits.
   * @param {string} key
   * @param {torch.Tensor} weight
   * @param {torch.quantization.Scheme} scheme
   */
  static quantized(key, weight, scheme) {
    if (weight.dim() !== 2) return null;
    if (key.endsWith("wte.weight") || key === HEAD) return torch.quantization.quantize(weight, "int8");
    return key.includes(".c_") ? torch.quantization.quantize(weight.t(), scheme) : null;
  }

  /**
   * Reads the prompt, or later one more token, and scores every token that could come next.
   * With `scoresAll`, there is a row of scores after each of `ids`, and not only after the last.
   * @param {number[]} ids
   */
  read(ids, scoresAll = false) {
    const tokens = this.#weight("wte.weight");
    let x = F.embedding(torch.tensor(ids, { dtype: "int64", device: tokens.device }), tokens);
    x = x.add(this.#weight("wpe.weight").narrow(0, this.#seen, ids.length));
    for (let at = 0; at < this.#config.n_layer; at++) {
      const qkv = this.#project(`h.${at}.attn.c_attn`, this.#normalize(`h.${at}.ln_1`, x));
      x = x.add(this.#project(`h.${at}.attn.c_proj`, this.#attend(qkv, at)));
      const hidden = this.#project(`h.${at}.mlp.c_fc`, this.#normalize(`h.${at}.ln_2`, x));
      x = x.add(this.#project(`h.${at}.mlp.c_proj`, this.#activate(hidden)));
    }
    this.#seen += ids.length;
    return F.linear(this.#normalize("ln_f", scoresAll ? x : x.get(-1)), this.#weights[HEAD] ?? tokens);
  }

  /** Frees the keys and values. */
  dispose() {
    this.#caches.dispose();
  }

  /**
   * @param {torch.Tensor} projected `[tokens, 3 * features]`
   * @param {number} block
   */
  #attend(projected, block) {
    const { scale_attn_weights: byWidth = true, scale_attn_by_inverse_layer_idx: byDepth } = this.#config;
    const [tokens, cache] = [projected.size(0), this.#caches.get(block)];
    const scale = (byWidth ? 1 / Math.sqrt(cache.size(3)) : 1) / (byDepth ? block + 1 : 1);
    const qkv = projected.view(tokens, 3, this.#config.n_head, -1).permute(1, 2, 0, 3);
    cache.narrow(2, this.#seen, tokens).copy_(qkv.get("1:"));
    const known = cache.narrow(2, 0, this.#seen + tokens);
    // Only the prompt comes as several tokens. A later one may look at everything.
    const options = { isCausal: this.#seen === 0, scale };
    const heads = F.scaledDotProductAttention(qkv.get(0), known.get(0), known.get(1), options);
    return heads.transpose(0, 1).reshape(tokens, -1);
  }

  /**
   * GPT-2 keeps a linear layer's floats as `[inputs, outputs]`.
   * @param {string} layer
   * @param {torch.Tensor} x
   */
  #project(layer, x) {
    const [weight, bias] = [this.#weight(`${layer}.weight`), this.#weight(`${layer}.bias`)];
    return weight.isFloatingPoint() ? torch.addmm(bias, x, weight) : F.linear(x, weight, bias);
  }

  /**
   * @param {string} layer
   * @param {torch.Tensor} x
   */
  #normalize(layer, x) {
    const weight = this.#weight(`${layer}.weight`);
    return F.layerNorm(x, weight.shape, weight, this.#weight(`${layer}.bias`), this.#config.layer_norm_epsilon);
  }

  /** @param {string} key */
  #weight(key) {
    const weight = this.#weights[`transformer.${key}`] ?? this.#weights[key];
    if (!weight) throw new Error(`the model is not GPT-2: it has no ${key}`);
    return weight;
  }
}
