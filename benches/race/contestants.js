// Who races, and how each is given a job: always in a fresh process or page.

import { execFile, execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import { inFreshPage } from "./browser.js";

/** @import { Job, Measurement } from "../web/measure.js" */

/**
 * @typedef {object} Contestant
 * @property {string} title
 * @property {"cresset" | "native peer" | "browser peer"} role
 * @property {(job: Job) => Promise<Measurement>} run
 * @property {(job: Job) => string[] | undefined} [variants] Each is raced, and the fastest correct one counts.
 * @property {boolean} [readsOnnx]
 */

/** `cargo xtask bench` sets these to the programs that it has fetched or built. */
const { CRESSET_PYTHON = "python3", CRESSET_NATIVE = "native", CRESSET_CANDLE = "candle" } = process.env;
const TIMEOUT_S = 600;

/** @satisfies {Contestant} */
export const PYTORCH = {
  title: "PyTorch",
  role: "native peer",
  run: program(CRESSET_PYTHON, "benches/python/pytorch.py"),
};

/** @type {Record<string, Contestant>} */
export const CONTESTANTS = {
  pytorch: PYTORCH,
  candle: { title: "Candle", role: "native peer", run: program(CRESSET_CANDLE) },
  native: { title: "cresset native", role: "cresset", run: program(CRESSET_NATIVE) },
  node: { title: "cresset Node", role: "cresset", run: program(process.execPath, "benches/web/node.js") },
  chromium: { title: "cresset Chromium", role: "cresset", run: page("web/cresset.js") },
  "jax-js": {
    title: "jax-js",
    role: "browser peer",
    run: page("peers/dist/jax-js.js"),
    variants: () => ["workers", "sync"],
    readsOnnx: true,
  },
  tfjs: {
    title: "TensorFlow.js",
    role: "browser peer",
    run: page("peers/dist/tfjs.js"),
    variants: ({ lr }) => (lr ? ["stock", "patched"] : undefined),
  },
  "ort-web": { title: "onnxruntime-web", role: "browser peer", run: page("peers/dist/ort-web.js"), readsOnnx: true },
};

/**
 * Makes the files of the job's model that these contestants read, unless they are there.
 * @param {Job} job
 * @param {string[]} names
 */
export function exportModel(job, names) {
  if (!job.files) return;
  const needsOnnx = !job.lr && names.some((name) => CONTESTANTS[name]?.readsOnnx);
  for (const file of [`${job.files}.pt2`, ...(needsOnnx ? [`${job.files}.onnx`] : [])]) {
    if (existsSync(file)) continue;
    console.error(`exporting ${file}`);
    const args = ["benches/python/export_model.py", JSON.stringify(job), file];
    execFileSync(CRESSET_PYTHON, args, { stdio: ["ignore", process.stderr, process.stderr] });
  }
}

/** @type {(file: string, ...args: string[]) => Contestant["run"]} */
function program(file, ...args) {
  /** @type {(text: string) => Measurement} */
  const parse = JSON.parse;
  return async (job) => {
    // Candle has no call that sets its threads.
    const options = { timeout: TIMEOUT_S * 1000, env: { ...process.env, RAYON_NUM_THREADS: String(job.threads) } };
    const { stdout } = await promisify(execFile)(file, [...args, JSON.stringify(job)], options);
    return parse(stdout);
  };
}

/** @type {(adapter: string) => Contestant["run"]} */
function page(adapter) {
  return (job) => inFreshPage(adapter, job, TIMEOUT_S);
}
