// The workers that help the CPU's kernels, where the wasm's memory can be shared.

import * as core from "../generated/core.js";
import { helperScript, nodeModules } from "./paths.js";

/** What a worker needs to start the wasm that the main thread runs. */
export interface SharedWasm {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
}

/** Kernels are short, so more threads than this seldom pay for their start and their memory. */
const MOST_BY_DEFAULT = 8;

/** Whether workers can be given the wasm's memory: in Node, and on a page that is cross-origin isolated. */
export function canShareMemory(): boolean {
  return nodeModules() !== undefined || globalThis.crossOriginIsolated;
}

export function defaultThreads(): number {
  return Math.min(nodeModules()?.("node:os").availableParallelism() ?? navigator.hardwareConcurrency, MOST_BY_DEFAULT);
}

/** A worker that loads its script while the wasm compiles. */
export class Helper {
  #worker: Pick<Worker, "postMessage"> & { terminate(): unknown };
  /** Whether it has joined, once that is known. */
  #outcome: Promise<boolean>;

  constructor() {
    let settle: (hasJoined: boolean) => void;
    this.#outcome = new Promise((resolve) => (settle = resolve));
    const node = nodeModules()?.("node:worker_threads");
    if (node) {
      // The process's own flags, such as `--input-type`, do not suit this script.
      const worker = new node.Worker(helperScript(), { execArgv: [] });
      worker.once("error", () => settle(false));
      worker.once("message", () => {
        worker.unref();
        settle(true);
      });
      this.#worker = worker as never;
    } else {
      // Bundlers know exactly this spelling of a worker.
      const worker = new Worker(new URL("./helper.js", import.meta.url), { type: "module" });
      worker.onerror = () => settle(false);
      worker.onmessage = () => settle(true);
      this.#worker = worker;
    }
  }

  /** Hands it the wasm, and gives whether it has started to help. */
  join(wasm: SharedWasm): Promise<boolean> {
    this.#worker.postMessage(wasm);
    return this.#outcome;
  }

  dismiss(): void {
    this.#worker.terminate();
  }
}

/** Starts up to `count` workers. A page's policy may refuse them, as may a script from another origin. */
export function startHelpers(count: number): Helper[] {
  const helpers: Helper[] = [];
  try {
    while (helpers.length < count) helpers.push(new Helper());
  } catch {
    // The kernels make do with those that there are.
  }
  return helpers;
}

/** Waits for the workers to start the wasm, and tells the kernels how many threads they have. */
export async function joinHelpers(helpers: readonly Helper[], wasm: SharedWasm): Promise<void> {
  const outcomes = await Promise.all(helpers.map((helper) => helper.join(wasm)));
  core.setNumThreads(1 + outcomes.filter(Boolean).length);
}
