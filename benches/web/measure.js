// Times one contestant on one workload, in a page or in Node. Rust and Python have the same loop.

import { fingerprint, makeInputs } from "./workload.js";

/** @import { Fingerprint, Input, Workload } from "./workload.js" */

/**
 * @typedef {object} Task A workload that is ready to run.
 * @property {() => Float32Array | Promise<Float32Array>} run Does the work, and reads the result or the loss.
 * @property {() => void} [ask] On the GPU: queues the work that `run` then waits for.
 * @property {() => Promise<Float32Array[]> | Float32Array[]} [biases] In training: reads them.
 * @property {(result: Float32Array) => Float32Array} [toTorchLayout] Reorders the result, outside the timing.
 */

/**
 * @typedef {object} Timing
 * @property {number} warmUpMs
 * @property {number} sampleMs How long a sample should take, if one call is shorter.
 * @property {number} enoughMs After sampling for this long, the fewest samples will do.
 * @property {number} fewestSamples
 * @property {number} mostSamples
 */

/**
 * @typedef {Workload & { threads: number, timing: Timing, variant?: string, files?: string }} Job
 *   `files` is the path of a model's exports, from the repository's root and without the extension.
 */

/**
 * @typedef {object} Adapter A module that drives one library.
 * @property {(job: Job) => Promise<string> | string} init Starts it, and describes its configuration.
 * @property {Partial<Record<Workload["kind"], (inputs: Input[], job: Job) => Task | Promise<Task> | string>>} kinds
 *   Each prepares a task, or says why it does not.
 */

/**
 * @typedef {object} Measured
 * @property {string} config How the library was set up.
 * @property {number[]} samples Milliseconds for one op, or on the GPU for the whole chain and its read.
 * @property {number[]} [asked] On the GPU, the milliseconds until the calls had returned.
 * @property {number} [peakBytes] Natively, the most that tensors held.
 * @property {Fingerprint} check
 */

/** @typedef {Measured | { skip: string }} Measurement */

const CHECKED_STEPS = 4;

/**
 * @param {() => Promise<Adapter>} importAdapter
 * @param {Job} job
 * @returns {Promise<Measurement>}
 */
export async function measure(importAdapter, job) {
  const start = performance.now();
  const adapter = await importAdapter();
  const config = await adapter.init(job);
  const task = (await adapter.kinds[job.kind]?.(makeInputs(job), job)) ?? "it has no such workload";
  if (typeof task === "string") return { skip: task };
  if (task.ask) return { config, ...(await timeQueue(task.ask, task, job.timing)) };
  if (job.fromImport) {
    const result = await task.run();
    return { config, samples: [performance.now() - start], check: fingerprint(result) };
  }
  const check = fingerprint(await (job.lr ? firstSteps(task) : secondResult(task)));
  return { config, check, samples: (await time(task, job)).map((ms) => ms / (job.chain ?? 1)) };
}

/**
 * The second call is the one that would show a stale cache or a dirty buffer.
 * @param {Task} task
 */
async function secondResult({ run, toTorchLayout = (result) => result }) {
  await run();
  return toTorchLayout(await run());
}

/**
 * The first losses, and the biases after them.
 * @param {Task} task
 */
async function firstSteps({ run, biases = () => [] }) {
  const losses = [];
  while (losses.length < CHECKED_STEPS) losses.push(await run());
  return Float32Array.from([...losses, ...(await biases())].flatMap((part) => [...part]));
}

/**
 * @param {Task} task
 * @param {Job} job
 */
async function time({ run }, { lr, timing }) {
  /** @param {number} calls */
  const timed = async (calls) => {
    const start = performance.now();
    for (let call = 0; call < calls; call++) await run();
    return (performance.now() - start) / calls;
  };
  // Training steps are capped, so that a fast contestant does not overfit the one batch and drift into denormals.
  const [mostWarmUps, mostCalls] = lr ? [50, 20] : [Infinity, Infinity];
  let [warmUps, spent] = [0, 0];
  for (; spent < timing.warmUpMs && warmUps < mostWarmUps; warmUps++) spent += await timed(1);
  const calls = warmUps > 0 ? Math.min(Math.ceil((timing.sampleMs * warmUps) / spent), mostCalls) : 1;

  const samples = [];
  const end = performance.now() + timing.enoughMs;
  while (samples.length < (performance.now() < end ? timing.mostSamples : timing.fewestSamples)) {
    samples.push(await timed(calls));
  }
  return samples;
}

/**
 * @param {() => void} ask
 * @param {Task} task
 * @param {Timing} timing
 */
async function timeQueue(ask, { run }, { fewestSamples }) {
  // The first round compiles the shaders.
  ask();
  let result = await run();
  const [asked, samples] = [/** @type {number[]} */ ([]), /** @type {number[]} */ ([])];
  while (samples.length < fewestSamples) {
    const start = performance.now();
    ask();
    asked.push(performance.now() - start);
    result = await run();
    samples.push(performance.now() - start);
  }
  return { asked, samples, check: fingerprint(result) };
}
