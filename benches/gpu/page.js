// Races cresset and its peers on this browser's WebGPU. With `?quick`, the workloads shrink, and are only checked.

import * as torch from "cresset";
import { deviation, fingerprint, makeInputs, TOLERANCE } from "../web/workload.js";
import { prepare as prepareCresset } from "./cresset.js";

/** @import { Fingerprint, Input, InputSpec } from "../web/workload.js" */

/** @typedef {"matmul" | "softmax" | "attention" | "conv"} Kind */
/** @typedef {{ name: string, kind: Kind, half?: boolean, inputs: InputSpec[] }} Workload */

/**
 * @typedef {object} Task
 * @property {(count: number) => Promise<Float32Array>} run Does the op `count` times, each on the last one's result in
 *   place of the first input, and reads the last result.
 * @property {() => void | Promise<void>} dispose
 * @property {(result: Float32Array) => Promise<Float32Array>} [toTorchLayout] Reorders a result, outside the timing.
 */

/** @typedef {(kind: Kind, inputs: Input[]) => Task | Promise<Task>} Prepare */

const KINDS = ["matmul", "softmax", "attention", "conv"];
const PEERS = { "jax-js": "jax-js", "TensorFlow.js": "tfjs", "onnxruntime-web": "ort-web" };
const QUICK_SIZE = 24;
const SAMPLES = 5;
const SAMPLE_MS = 300;
const MOST_CALLS = 1024;

const quick = new URLSearchParams(location.search).has("quick");
const status = /** @type {HTMLElement} */ (document.querySelector("[role=status]"));
const table = /** @type {HTMLTableElement} */ (document.querySelector("table"));
const notes = /** @type {HTMLElement} */ (document.querySelector("ul"));

/** @type {(parent: Element, tag: string, text: string) => void} */
function append(parent, tag, textContent) {
  parent.append(Object.assign(document.createElement(tag), { textContent }));
}

/** Each peer's module starts its library when it is first imported. @type {(file: string) => Prepare} */
const peer = (file) => async (kind, inputs) => {
  /** @type {(path: string) => Promise<{ prepare: Prepare }>} */
  const load = (path) => import(path);
  return (await load(`/benches/peers/dist/gpu/${file}.js`)).prepare(kind, inputs);
};

/**
 * The time that a longer chain of ops adds to a chain of one, so that reading the result does not count.
 * @param {Task} task
 */
async function millisecondsPerOp({ run }) {
  const timed = async (/** @type {number} */ count) => {
    const start = performance.now();
    await run(count);
    return performance.now() - start;
  };
  const added = async (/** @type {number} */ count) => (await timed(1 + count)) - (await timed(1));
  let count = 2;
  while (!quick && count < MOST_CALLS && (await added(count)) < SAMPLE_MS) count *= 2;
  const samples = [];
  while (samples.length < (quick ? 1 : SAMPLES)) samples.push((await added(count)) / count);
  return samples.toSorted((a, b) => a - b)[samples.length >> 1] ?? NaN;
}

/** @type {(task: Task) => Promise<Fingerprint>} */
async function answer({ run, toTorchLayout }) {
  const result = await run(2);
  return fingerprint((await toTorchLayout?.(result)) ?? result);
}

/** @type {(task: Task, expected: Fingerprint) => Promise<number>} */
async function checkAndTime(task, expected) {
  try {
    const off = deviation(await answer(task), expected);
    if (!(off <= TOLERANCE)) throw new Error(`off by ${off.toExponential(1)} of the norm`);
    return await millisecondsPerOp(task);
  } finally {
    await task.dispose();
  }
}

/** @type {(workload: Workload, contestants: [string, Prepare][]) => Promise<void>} */
async function race({ name, kind, inputs: specs }, contestants) {
  const shrunk = specs.map((spec) => ({ ...spec, shape: spec.shape.map((size) => Math.min(size, QUICK_SIZE)) }));
  const inputs = makeInputs({ inputs: quick ? shrunk : specs });
  const reference = prepareCresset(kind, inputs, "cpu");
  const expected = await answer(reference).finally(reference.dispose);
  const row = table.insertRow();
  append(row, "th", name);
  const times = [];
  for (const [title, prepare] of contestants) {
    try {
      const ms = await checkAndTime(await prepare(kind, inputs), expected);
      append(row, "td", quick ? "right" : ms.toPrecision(3));
      times.push(ms);
    } catch (error) {
      append(row, "td", "failed");
      append(notes, "li", `${title} on ${name}: ${String(error)}`);
      times.push(NaN);
    }
  }
  const [ours = NaN, ...theirs] = times;
  const ratio = Math.min(...theirs.filter((ms) => ms > 0)) / ours;
  append(row, "td", !quick && Number.isFinite(ratio) ? ratio.toFixed(2) : "–");
}

async function main() {
  await torch.init();
  const { name, software, unavailableReason } = torch.gpu.info();
  if (unavailableReason && !(software && quick)) throw new Error(`There is nothing to time: ${unavailableReason}.`);
  /** @type {[string, Prepare][]} */
  const contestants = [["cresset", prepareCresset]];
  for (const [title, file] of Object.entries(PEERS)) contestants.push([title, peer(file)]);
  const header = table.insertRow();
  for (const title of ["", ...contestants.map(([title]) => title), "best peer / cresset"]) append(header, "th", title);

  /** @type {(response: Response) => Promise<Workload[]>} */
  const parse = (response) => response.json();
  for (const workload of await parse(await fetch("workloads.json"))) {
    if (workload.half || !KINDS.includes(workload.kind)) continue;
    status.textContent = `Racing ${workload.name} on ${name}…`;
    await race(workload, contestants);
  }
  return `Finished on ${name}, in ${navigator.userAgent}.`;
}

status.textContent = await main().catch(String);
document.body.dataset.over = "";
