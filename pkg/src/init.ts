// Starts the runtime.

import * as core from "../generated/core.js";
import { checkKeywords } from "./checks.js";
import { wrongArgument } from "./error.js";
import { loadWasm, requireWasm, type WasmSource } from "./loader.js";
import { builtInEntryPoint, findEntryPoint, type GpuEntryPoint, openThrough } from "./webgpu.js";

/** What {@link init} takes. */
export interface InitOptions {
  /**
   * The most CPU threads to use: by default one for each core, up to 8. A page has one unless it is cross-origin
   * isolated. Only the first call starts threads.
   */
  threads?: number;
  /** `false` for no GPU, or a WebGPU entry point to use instead of `navigator.gpu` or the `webgpu` package. */
  gpu?: boolean | GpuEntryPoint;
  /** `"default"` for WebGPU's default limits instead of the adapter's. */
  limits?: "default";
  /** The wasm file, if it is not where the package keeps it. */
  wasm?: WasmSource;
}

const MOST_THREADS = 256;

/** Why the last `init` did not ask for an adapter. */
export let whyNoGpu: string | undefined;
let opening: Promise<void> = /* @__PURE__ */ Promise.resolve();

/**
 * Loads the wasm and, where there is one, opens the GPU. Nothing else works before this has finished.
 * It is safe to call twice. Having no GPU is not an error: `gpu.info()` says why.
 */
export async function init(options: InitOptions = {}): Promise<void> {
  checkKeywords("init", options, ["threads", "gpu", "limits", "wasm"]);
  const { threads, gpu = true, limits }: Partial<Record<keyof InitOptions, unknown>> = options;
  const isCount = typeof threads === "number" && Number.isInteger(threads) && threads >= 1 && threads <= MOST_THREADS;
  if (threads !== undefined && !isCount) {
    throw wrongArgument("init", "threads", `an integer from 1 to ${MOST_THREADS}`, threads);
  }
  if (limits !== undefined && limits !== "default") throw wrongArgument("init", "limits", '"default"', limits);
  if (typeof gpu !== "boolean" && !(typeof gpu === "object" && gpu !== null && "requestAdapter" in gpu)) {
    throw wrongArgument("init", "gpu", "a boolean or a WebGPU entry point", gpu);
  }

  await loadWasm(options.wasm, options.threads);
  // One at a time, since an entry point borrows the globals.
  const open = () => openGpu(gpu as boolean | GpuEntryPoint, limits === "default");
  await (opening = opening.then(open, open));
}

/** How many threads the CPU's kernels use, the calling one included. */
export function getNumThreads(): number {
  requireWasm();
  return core.numThreads();
}

async function openGpu(gpu: boolean | GpuEntryPoint, hasDefaultLimits: boolean): Promise<void> {
  const entryPoint = gpu === true ? findEntryPoint() : gpu || "init was given gpu: false";
  if (typeof entryPoint === "string") {
    whyNoGpu = entryPoint;
    return;
  }
  whyNoGpu = undefined;
  const open = () => core.openGpu(hasDefaultLimits);
  const isBrowser = "Window" in globalThis || "WorkerGlobalScope" in globalThis;
  await (isBrowser && entryPoint === builtInEntryPoint() ? open() : openThrough(entryPoint, open));
}
