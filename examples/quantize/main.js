// Measures what quantising a language model costs in perplexity, and what it gains, with the flags of main.rs.

import { readFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import * as torch from "cresset";
import { pickDevice } from "../common/device.js";
import { run, wholeNumber } from "../common/program.js";
import { loadWriter } from "../generate/files.js";

/** The three kinds of weights take turns at decoding, so many times and for so many tokens. */
const ROUNDS = 3;
const TOKENS = 24;

/** @typedef {import("../generate/writer.js").Writer} Writer */

await run(async () => {
  const { values: flags } = parseArgs({
    options: {
      model: { type: "string", default: "distilbert/distilgpt2" },
      text: { type: "string" },
      device: { type: "string" },
      threads: { type: "string", default: "1" },
    },
  });
  await torch.init({ threads: wholeNumber("threads", flags.threads) });
  const { device, described } = await pickDevice(flags.device);
  const text = await readFile(flags.text ?? new URL("english.txt", import.meta.url), "utf8");

  const rivals = [];
  for (const scheme of /** @type {const} */ ([undefined, "int8", "int4"])) {
    const writer = await loadWriter(flags.model, device, scheme);
    const passages = text.split(/\r?\n\r?\n/).map((passage) => writer.encode(passage.trim()));
    const times = /** @type {number[]} */ ([]);
    rivals.push({ name: scheme ?? "float32", writer, passages: passages.filter((ids) => ids.length > 1), times });
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const { writer, passages, times } of rivals) {
      if (!passages[0]) throw new Error("the text has no passage of two tokens or more");
      times.push(...(await stepTimes(writer, passages[0])));
    }
  }

  console.log(`${flags.model} on ${described}\n`);
  console.log("| Weights | MB | Perplexity | Rise | ms a token | Speed |\n| --- | --- | --- | --- | --- | --- |");
  let plain;
  for (const { name, writer, passages, times } of rivals) {
    const time = times.sort((a, b) => a - b)[times.length >> 1] ?? NaN;
    const perplexity = await perplexityOf(writer, passages);
    plain ??= { perplexity, time };
    const [rise, speed] = [100 * (perplexity / plain.perplexity - 1), plain.time / time];
    const figures = `${(writer.bytes / 1e6).toFixed(0)} | ${perplexity.toFixed(3)} | ${rise.toFixed(1)}%`;
    console.log(`| ${name} | ${figures} | ${time.toFixed(1)} | ${speed.toFixed(2)}× |`);
  }
});

/**
 * The milliseconds that it takes to read each of the first tokens of `ids`, and to choose the next.
 * @param {Writer} writer
 * @param {number[]} ids
 */
async function stepTimes(writer, ids) {
  const reader = writer.begin(TOKENS);
  const times = [];
  for (const id of ids.slice(0, TOKENS)) {
    const start = performance.now();
    await torch.scope(() => reader.read([id]).argmax().item());
    times.push(performance.now() - start);
  }
  reader.dispose();
  return times;
}

/**
 * Over each token but the first of each passage.
 * @param {Writer} writer
 * @param {number[][]} passages
 */
async function perplexityOf(writer, passages) {
  let [surprise, count] = [0, 0];
  for (const ids of passages) {
    surprise += await torch.scope(() => {
      const scores = writer.begin(ids.length).read(ids.slice(0, -1), true);
      const next = torch.tensor(ids.slice(1), { dtype: "int64", device: scores.device });
      return torch.nn.functional.crossEntropy(scores, next, { reduction: "sum" }).item();
    });
    count += ids.length - 1;
  }
  return Math.exp(surprise / count);
}
