// The Llama family, for writing text one token after another.

import * as torch from "cresset";
import { unsupported } from "./unsupported.js";

const F = torch.nn.functional;

/**
 * The part of `config.json` that the weights' shapes do not tell.
 * @typedef {object} Config
 * @property {number} num_hidden_layers
 * @property {number} hidden_size
 * @property {number} num_attention_heads
 * @property {number | null} [num_key_value_heads]
 * @property {number | null} [head_dim]
 * @property {number} rms_norm_eps
 * @property {string} hidden_act
 * @property {number} [rope_theta]
 * @property {Rope | null} [rope_parameters]
 * @property {Rope | null} [rope_scaling] what older files have, only if they scale the angles
 * @property {number} max_position_embeddings
 */
/** @typedef {{ rope_type?: string, type?: string, rope_theta?: number }} Rope */

/** @param {Config} config */
const ropeOf = (config) => config.rope_parameters ?? config.rope_scaling;

/** A model, with the text that it has read. */
export class Llama {
  /** How many tokens it has read. */
  #seen = 0;
  #config;
  #weights;
  /** The keys and values of the tokens so far, with room for the rest: `[blocks, 2, heads, capacity, width]`. */
  #caches;
  /**
   * `[2, capacity, width]`: the cosines and sines by which each position turns the pairs of features `i` and
   * `i + width / 2`. The first half of the sines is negated.
   */
  #rotations;

  /**
   * With room for a text of `capacity` tokens.
   * @param {Config} config
   * @param {Record<string, torch.Tensor>} weights
   * @param {number} capacity
   */
  constructor(config, weights, capacity) {
    Llama.check(config);
    this.#config = config;
    this.#weights = weights;
    // It is never quantised, so it has the dtype and the device that the rest need.
    const like = this.#weight("model.norm");
    const heads = config.num_key_value_heads ?? config.num_attention_heads;
    const width = config.head_dim ?? config.hidden_size / config.num_attention_heads;
    this.#caches = like.newZeros([config.num_hidden_layers, 2, heads, capacity, width]);
    const theta = ropeOf(config)?.rope_theta ?? config.rope_theta ?? 1e4;
    const rates = Array.from({ length: width / 2 }, (_, at) => theta ** ((-2 * at) / width));
    this.#rotations = torch.scope(() => {
      const angles = torch.arange(capacity).outer(torch.tensor([...rates.map((rate) => -rate), ...rates]));
      return torch.stack([angles.cos(), angles.sin()]).to(like.device);
    });
  }

  /**
   * Refuses a model that needs what this example lacks.
   * @param {Config} config
   */
  static check(config) {
    const rope = ropeOf(config);
    const ropeType = rope?.rope_type ?? rope?.type ?? "default";
    if (ropeType !== "default") throw unsupported(ropeType);
    if (config.hidden_act && config.hidden_act !== "silu") throw unsupported(config.hidden_act);
  }

  /**
   * The weight `key` quantised, if it gains by that. The matrix that scores the tokens always gets 8 bits.
   * @param {string} key
   * @param {torch.Tensor} weight
   * @param {torch.quantization.Scheme} scheme
   */
  static quantized(key, weight, scheme) {
    if (weight.dim() !== 2) return null;
    return torch.quantization.quantize(weight, key.endsWith("_proj.weight") ? scheme : "int8");
  }

  /**
   * Reads the prompt, or later one more token, and scores every token that could come next.
   * With `scoresAll`, there is a row of scores after each of `ids`, and not only after the last.
   * @param {number[]} ids
   */
  read(ids, scoresAll = false) {
    const [tokens, rotation] = [this.#weight("model.embed_tokens"), this.#rotations.narrow(1, this.#seen, ids.length)];
    let x = F.embedding(torch.tensor(ids, { dtype: "int64", device: tokens.device }), tokens);
    for (let at = 0; at < this.#config.num_hidden_layers; at++) {
      const block = `model.layers.${at}`;
      let normalized = this.#normalize(`${block}.input_layernorm`, x);
      x = x.add(this.#attend(`${block}.self_attn`, normalized, this.#caches.get(at), rotation));
      normalized = this.#normalize(`${block}.post_attention_layernorm`, x);
      const gate = F.silu(this.#project(`${block}.mlp.gate`, normalized));
      x = x.add(this.#project(`${block}.mlp.down`, gate.mul(this.#project(`${block}.mlp.up`, normalized))));
    }
    this.#seen += ids.length;
    return F.linear(
      this.#normalize("model.norm", scoresAll ? x : x.get(-1)),
      this.#weights["lm_head.weight"] ?? tokens,
    );
  }

  /** Frees what it holds besides the weights. */
  dispose() {
    this.#caches.dispose();
    this.#rotations.dispose();
  }

  /**
   * @param {string} layer
   * @param {torch.Tensor} x `[tokens, features]`
   * @param {torch.Tensor} cache
   * @param {torch.Tensor} rotation
   */
  #attend(layer, x, cache, rotation) {
    const [tokens, cos, sin] = [x.size(0), rotation.get(0), rotation.get(1)];
    /** @param {string} part */
    const heads = (part) => this.#project(`${layer}.${part}`, x).view(tokens, -1, cache.size(3)).transpose(0, 1);
    /** @param {torch.Tensor} pairs */
    const turned = (pairs) => pairs.mul(cos).addcmul(pairs.unflatten(-1, [2, -1]).flip(-2).flatten(-2), sin);
    const [fresh, known] = [cache.narrow(2, this.#seen, tokens), cache.narrow(2, 0, this.#seen + tokens)];
    fresh.get(0).copy_(turned(heads("k")));
    fresh.get(1).copy_(heads("v"));
    // Only the prompt comes as several tokens. A later one may look at everything.
    const options = { isCausal: this.#seen === 0, enableGqa: true };
    const attended = F.scaledDotProductAttention(turned(heads("q")), known.get(0), known.get(1), options);
    return this.#project(`${layer}.o`, attended.transpose(0, 1).reshape(tokens, -1));
  }

  /**
   * @param {string} layer
   * @param {torch.Tensor} x
   */
  #project(layer, x) {
    return F.linear(x, this.#weight(`${layer}_proj`), this.#weights[`${layer}_proj.bias`] ?? null);
  }

  /**
   * @param {string} layer
   * @param {torch.Tensor} x
   */
  #normalize(layer, x) {
    return F.rmsNorm(x, this.#config.hidden_size, this.#weight(layer), this.#config.rms_norm_eps);
  }

  /** @param {string} layer */
  #weight(layer) {
    const weight = this.#weights[`${layer}.weight`];
    if (!weight) throw new Error(`the model is not Llama: it has no ${layer}.weight`);
    return weight;
  }
}
