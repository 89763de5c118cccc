// A worker's whole script: it starts the wasm on the main thread's memory, and helps with kernels from then on.

import { becomeHelper, initSync, reportTrap } from "../generated/core.js";
import { nodeModules } from "./paths.js";
import type { SharedWasm } from "./threads.js";

const STACK_BYTES = 1 << 19;

const port = (nodeModules()?.("node:worker_threads").parentPort ?? globalThis) as unknown as MessagePort;

port.onmessage = ({ data }: MessageEvent<SharedWasm>) => {
  initSync({ ...data, thread_stack_size: STACK_BYTES });
  port.postMessage(null);
  try {
    becomeHelper();
  } finally {
    reportTrap();
  }
};
