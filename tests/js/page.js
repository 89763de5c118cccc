// The page that `chromium.js` opens: it starts the runtime, and runs the cases that a test asks for.

import * as torch from "cresset";
import { load, ok } from "./harness.js";

const device = /** @type {torch.Device} */ (new URLSearchParams(location.search).get("device"));

/** @type {import("./harness.js").Case[]} */
let cases = [];

/** @type {WebAssembly.Instance} The package does not show its wasm, so that is caught here as it starts. */
let instance;
const { instantiate } = WebAssembly;
Object.assign(WebAssembly, {
  instantiate: async (/** @type {WebAssembly.Module} */ module, /** @type {WebAssembly.Imports} */ imports) =>
    (instance = await instantiate(module, imports)),
});

export const runner = {
  wasmBytes: () => /** @type {WebAssembly.Memory} */ (instance.exports.memory).buffer.byteLength,

  async start() {
    await torch.init(device === "gpu" ? { limits: "default", threads: 1 } : { gpu: false, threads: 2 });
    const { limits, unavailableReason } = torch.gpu.info();
    ok(device === "cpu" || Object.keys(limits).length > 0, `there is no WebGPU adapter: ${String(unavailableReason)}`);
  },

  /** @param {string} file */
  async open(file) {
    cases = (await load(file)).filter(({ only = device }) => only === device);
    return cases.map(({ name }) => name);
  },

  /** @param {number} position */
  async run(position) {
    await /** @type {import("./harness.js").Case} */ (cases[position]).body({ device });
  },
};

Object.assign(globalThis, { runner });
