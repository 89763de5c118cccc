// Continues prompts, in Node and on a page alike.

import { Tokenizer } from "@huggingface/tokenizers";
import * as torch from "cresset";
import { Gpt2 } from "./gpt2.js";

/** How many of the likeliest tokens a draw chooses among. */
const TOP_K = 50;

export class Writer {
  /** How fast the last text came. */
  speed = "";

  /**
   * @param {unknown} config what `config.json` holds
   * @param {unknown} tokenizer what `tokenizer.json` holds
   * @param {Record<string, torch.Tensor>} weights
   */
  constructor(config, tokenizer, weights) {
    this.config = /** @type {import("./gpt2.js").Config} */ (config);
    this.tokenizer = new Tokenizer(/** @type {object} */ (tokenizer), { clean_up_tokenization_spaces: false });
    this.weights = weights;
  }

  /**
   * Yields the pieces of text that follow `prompt`.
   * @param {string} prompt
   * @param {{ tokens: number, temperature: number }} options
   */
  async *continue(prompt, { tokens, temperature }) {
    if (!(temperature >= 0)) throw new Error(`the temperature must be 0 or more, not ${temperature}`);
    const { eos_token_id: end, n_positions: most } = this.config;
    let unread = prompt ? this.tokenizer.encode(prompt, { add_special_tokens: false }).ids : [end];
    const length = unread.length + tokens;
    if (length > most)
      throw new Error(`the prompt and its continuation take ${length} tokens, but the model reads ${most}`);

    const model = new Gpt2(this.config, this.weights, length);
    const times = [performance.now()];
    /** @type {number[]} Tokens that end in the middle of a character wait here for the rest. */
    let unwritten = [];
    try {
      for (let count = 0; count < tokens; count++) {
        const next = await torch.scope(() => choose(model.read(unread), temperature).item());
        times.push(performance.now());
        if (next === end) break;
        unread = [next];
        unwritten.push(next);
        const piece = this.tokenizer.decode(unwritten);
        if (piece.endsWith("\uFFFD")) continue;
        unwritten = [];
        yield piece;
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
