// Continues prompts, in Node and on a page alike.

import { Tokenizer } from "@huggingface/tokenizers";
import * as torch from "cresset";
import { Gpt2 } from "./gpt2.js";
import { Llama } from "./llama.js";

/** How many of the likeliest tokens a draw chooses among. */
const TOP_K = 50;

/**
 * @typedef {{ model_type: "llama" } & import("./llama.js").Config} LlamaConfig
 * @typedef {{ model_type?: "gpt2" } & import("./gpt2.js").Config} Gpt2Config
 * @typedef {{ bos_token_id?: number | null, eos_token_id?: number | number[] | null }} Marks
 */

/**
 * Refuses a model that needs what this example lacks. Call it before the weights are downloaded.
 * @param {unknown} config what `config.json` holds
 */
export function checkConfig(config) {
  const known = /** @type {LlamaConfig | Gpt2Config} */ (config);
  if (known.model_type === "llama") Llama.check(known);
  else Gpt2.check(known);
}

/** A model's tokenizer and weights. */
export class Writer {
  /** How fast the last text came, in words that go before the device's name. Empty below two tokens. */
  speed = "";

  /**
   * It keeps handles of its own to the weights, as `float32` where they are not quantised.
   * @param {unknown} config what `config.json` holds, which tells GPT-2 from Llama
   * @param {unknown} tokenizer what `tokenizer.json` holds
   * @param {Record<string, torch.Tensor>} weights
   * @param {{ quantize?: torch.quantization.Scheme | undefined }} options
   */
  constructor(config, tokenizer, weights, { quantize } = {}) {
    this.config = /** @type {(LlamaConfig | Gpt2Config) & Marks} */ (config);
    this.tokenizer = new Tokenizer(/** @type {object} */ (tokenizer), { clean_up_tokenization_spaces: false });
    /** The tokens that end a text. */
    this.ends = [this.config.eos_token_id ?? []].flat();
    /** The most tokens that the model reads. */
    this.context = this.config.model_type === "llama" ? this.config.max_position_embeddings : this.config.n_positions;
    const family = this.config.model_type === "llama" ? Llama : Gpt2;
    /** @type {(key: string, weight: torch.Tensor) => torch.Tensor} */
    const ready = (key, weight) =>
      (quantize && family.quantized(key, weight, quantize)) ??
      (weight.isFloatingPoint() ? weight.float() : weight.detach());
    this.weights = torch.scope(() =>
      Object.fromEntries(Object.entries(weights).map(([key, weight]) => [key, ready(key, weight)])),
    );
  }

  /** The size of the weights in memory. */
  get bytes() {
    return Object.values(this.weights).reduce((sum, weight) => sum + weight.numel() * weight.elementSize(), 0);
  }

  /**
   * The tokens of a prompt. Unless a chat template has done it, a Llama's tokenizer may mark the start.
   * @param {string} text
   */
  encode(text, isTemplated = false) {
    const marksStart = this.config.model_type === "llama" && !isTemplated;
    if (text) return this.tokenizer.encode(text, { add_special_tokens: marksStart }).ids;
    const start = this.config.bos_token_id ?? this.ends[0];
    if (start === undefined) throw new Error("the model needs a prompt");
    return [start];
  }

  /**
   * A model that has read nothing yet, with room for `length` tokens.
   * @param {number} length
   */
  begin(length) {
    const { config, weights, context } = this;
    if (length > context)
      throw new Error(`the prompt and its continuation take ${length} tokens, but the model reads ${context}`);
    return config.model_type === "llama" ? new Llama(config, weights, length) : new Gpt2(config, weights, length);
  }

  /** Frees the weights, unless other handles hold them. */
  dispose() {
    for (const weight of Object.values(this.weights)) weight.dispose();
  }

  /**
   * Yields the text that each token adds to `prompt`, which is none if the token ends in the middle of a character.
   * @param {string} prompt
   * @param {{ tokens: number, temperature: number, isTemplated?: boolean }} options
   */
  async *continue(prompt, { tokens, temperature, isTemplated }) {
    if (!(temperature >= 0)) throw new Error(`the temperature must be 0 or more, not ${temperature}`);
    let unread = this.encode(prompt, isTemplated);
    const model = this.begin(unread.length + tokens);
    /** The tokens of the last piece, since some tokenizers space a token by what came before. */
    let written = unread;
    const times = [performance.now()];
    /** @type {number[]} Tokens that end in the middle of a character wait here for the rest. */
    let unwritten = [];
    try {
      for (let count = 0; count < tokens; count++) {
        const next = await torch.scope(() => choose(model.read(unread), temperature).item());
        times.push(performance.now());
        if (this.ends.includes(next)) break;
        unread = [next];
        unwritten.push(next);
        const piece = this.tokenizer.decode([...written, ...unwritten]).slice(this.tokenizer.decode(written).length);
        const isWhole = !piece.endsWith("\uFFFD");
        if (isWhole) [written, unwritten] = [unwritten, []];
        yield isWhole ? piece : "";
      }
    } finally {
      model.dispose();
      this.speed = speed(times);
    }
  }
}

/**
 * @param {torch.Tensor} scores
 * @param {number} temperature
 */
function choose(scores, temperature) {
  if (temperature === 0) return scores.argmax();
  const [best, ids] = scores.topk(Math.min(TOP_K, scores.numel()));
  return ids.get(best.sub(best.get(0)).div(temperature).softmax(-1).multinomial(1));
}

/** @param {number[]} times the start, and when each token was chosen */
function speed([start = 0, first = 0, ...later]) {
  const last = later.at(-1);
  if (last === undefined) return "";
  const rate = (1000 * later.length) / (last - first);
  return `first token after ${(first - start).toFixed(0)} ms, then ${rate.toFixed(1)} tokens/s, `;
}
