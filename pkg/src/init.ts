// Starts the runtime.

import * as core from "../generated/core.js";
import { CressetError, checkKeywords, wrongArgument } from "./error.js";
import { loadWasm, type WasmSource } from "./loader.js";

/** What {@link init} takes. */
export interface InitOptions {
  /** The most CPU threads to use. The wasm has one at present. */
  threads?: number;
  /** `false` to go without the GPU, or the WebGPU entry point, `navigator.gpu`. */
  gpu?: boolean | { requestAdapter(): Promise<unknown> };
  /** `"default"` for WebGPU's default limits instead of the adapter's. */
  limits?: "default";
  /** The wasm file, if it is not where the package keeps it. */
  wasm?: WasmSource;
}

/** Why the last `init` did not ask for an adapter. */
export let whyNoGpu: string | undefined;

/**
 * Loads the wasm and, where there is one, opens the GPU. Nothing else works before this has finished.
 * It is safe to call twice. Having no GPU is not an error: `gpu.info()` says why.
 */
export async function init(options: InitOptions = {}): Promise<void> {
  checkKeywords("init", options, ["threads", "gpu", "limits", "wasm"]);
  const { threads = 1, gpu = true, limits }: Partial<Record<keyof InitOptions, unknown>> = options;
  const entryPoint = (globalThis as { navigator?: { gpu?: unknown } }).navigator?.gpu;
  if (!Number.isSafeInteger(threads) || (threads as number) < 1) {
    throw wrongArgument("init", "threads", "a positive integer", threads);
  }
  if (limits !== undefined && limits !== "default") throw wrongArgument("init", "limits", '"default"', limits);
  if (typeof gpu !== "boolean" && gpu !== entryPoint) {
    const isEntryPoint = typeof gpu === "object" && gpu !== null && "requestAdapter" in gpu;
    if (!isEntryPoint) throw wrongArgument("init", "gpu", "a boolean or a WebGPU entry point", gpu);
    throw new CressetError("unsupported", "init: gpu can only be the entry point navigator.gpu at present");
  }

  await loadWasm(options.wasm);
  if (gpu === false) whyNoGpu = "init was given gpu: false";
  else if (!entryPoint) whyNoGpu = "this environment has no WebGPU: navigator.gpu is missing";
  else {
    whyNoGpu = undefined;
    await core.openGpu(limits === "default");
  }
}
