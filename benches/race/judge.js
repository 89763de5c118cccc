// Runs one workload for every contestant, and holds each result to PyTorch's.

import { deviation, TOLERANCE } from "../web/workload.js";
import { CONTESTANTS, PYTORCH } from "./contestants.js";

/** @import { Contestant } from "./contestants.js" */
/** @import { Job, Measurement } from "../web/measure.js" */
/** @import { Fingerprint } from "../web/workload.js" */

/**
 * @typedef {object} Cell What came of one contestant on one workload.
 * @property {"ok" | "skipped" | "wrong" | "failed"} status
 * @property {string} [why] Unless it is ok.
 * @property {number} [ms] The median time.
 * @property {number} [askMs] On the GPU, the median time until the calls had returned.
 * @property {number} [peakBytes] Natively, the most that tensors held.
 * @property {string} [variant]
 * @property {string} [config]
 */

/** @typedef {Record<string, Cell>} Row By contestant. */

/**
 * @param {Job} job
 * @param {string[]} names The contestants.
 * @param {number} runs
 * @returns {Promise<Row>}
 */
export async function race(job, names, runs) {
  const entrants = Object.entries(CONTESTANTS).filter(
    ([name]) => names.includes(name) && (job.only ?? names).includes(name),
  );
  if (entrants.length === 0) return {};
  const reference = await PYTORCH.run(job);
  if ("skip" in reference) throw new Error(`PyTorch has no answer: ${reference.skip}`);

  // The contestants take turns, so that a drift in the machine's speed falls on all alike.
  /** @type {Map<string, Cell[]>} */
  const cells = new Map();
  for (let run = 0; run < runs; run++) {
    for (const [name, contestant] of entrants) {
      const hasRun = contestant === PYTORCH && run === 0;
      const cell = hasRun ? judge(reference, reference.check) : await bestVariant(contestant, job, reference.check);
      cells.set(name, [...(cells.get(name) ?? []), cell]);
    }
  }
  // One bad run spoils them all.
  const settle = (/** @type {Cell[]} */ all) => all.find(({ status }) => status !== "ok") ?? byTime(all)[runs >> 1];
  return Object.fromEntries([...cells].map(([name, all]) => [name, /** @type {Cell} */ (settle(all))]));
}

/** @type {(contestant: Contestant, job: Job, expected: Fingerprint) => Promise<Cell>} */
async function bestVariant(contestant, job, expected) {
  /** @type {Cell[]} */
  const cells = [];
  for (const variant of contestant.variants?.(job) ?? [undefined]) {
    const cell = await contestant.run({ ...job, variant }).then((measured) => judge(measured, expected), failure);
    cells.push({ ...cell, variant });
  }
  return /** @type {Cell} */ (byTime(cells)[0]);
}

/** @type {(measurement: Measurement, expected: Fingerprint) => Cell} */
function judge(measurement, expected) {
  if ("skip" in measurement) return { status: "skipped", why: measurement.skip };
  const { check, samples, asked = [], peakBytes, config } = measurement;
  const off = deviation(check, expected);
  if (!(off <= TOLERANCE)) return { status: "wrong", why: `off by ${off.toExponential(1)} of the result's norm` };
  return { status: "ok", ms: median(samples), askMs: median(asked), peakBytes, config };
}

/** @type {(error: unknown) => Cell} */
function failure(error) {
  // A program's message begins with its command line, and a page's ends with its stack.
  const lines = String(error).split("\n");
  const telling = lines.filter((line) => !/^\s+at |Command failed/.test(line)).join(" ");
  return {
    status: "failed",
    why: telling.trim().slice(0, 300) || "it was stopped, by a signal or for taking too long",
  };
}

/** Fastest first, and those without a time last. @param {Cell[]} cells */
function byTime(cells) {
  return cells.toSorted((a, b) => (a.ms ?? Number.MAX_VALUE) - (b.ms ?? Number.MAX_VALUE));
}

/** @param {number[]} samples */
function median(samples) {
  return samples.toSorted((a, b) => a - b)[samples.length >> 1];
}
