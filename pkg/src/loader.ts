// Finds, fetches and starts the wasm.

import instantiate, { leaveGap } from "../generated/core.js";
import { CressetError, wrongArgument } from "./error.js";
import { filesFor, pathOrUrl } from "./paths.js";
import { canShareMemory, defaultThreads, type Helper, joinHelpers, startHelpers } from "./threads.js";

/** The wasm file: its URL, in Node its path, its bytes, or the module compiled. */
export type WasmSource = string | URL | ArrayBuffer | ArrayBufferView | CompiledModule;
/** A `WebAssembly.Module`, which only the DOM's library declares. */
type CompiledModule = object;

const MAGIC = [0, 97, 115, 109];
/** The module `(func (param v128) (result v128) (f32x4.relaxed_madd (local.get 0) (local.get 0) (local.get 0)))`. */
// prettier-ignore
const RELAXED_SIMD_PROBE = [
  ...MAGIC, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0, 10, 13, 1, 11, 0, 32, 0, 32, 0, 32, 0, 253, 133, 2, 11,
];

let loading: Promise<void> | undefined;
let memory: WebAssembly.Memory | undefined;

/**
 * The wasm's memory. Whatever enters the wasm without a handle calls this first, for its error.
 * @internal
 */
export function requireWasm(): WebAssembly.Memory {
  if (memory) return memory;
  throw new CressetError("value", "cresset has not started: call `await torch.init()` first");
}

/** Starts the wasm once. After a failure it can be tried again. */
export function loadWasm(source: WasmSource | undefined, threads: number | undefined): Promise<void> {
  return (loading ??= load(source, canShareMemory() ? (threads ?? defaultThreads()) : 1).catch((error: unknown) => {
    loading = undefined;
    throw error;
  }));
}

async function load(source: WasmSource | undefined, threads: number): Promise<void> {
  const helpers = startHelpers(threads - 1);
  try {
    await start(source ?? bundledFile(helpers.length > 0), helpers);
  } catch (error) {
    for (const helper of helpers) helper.dismiss();
    // A shared memory reserves all its addresses at once, which some devices refuse.
    const isRefused = error instanceof CressetError && error.cause instanceof RangeError;
    if (!isRefused || source !== undefined || helpers.length === 0) throw error;
    await start(bundledFile(false), []);
  }
}

// Bundlers know exactly this spelling of a URL, and copy the file.
function bundledFile(isShared: boolean): URL {
  if (WebAssembly.validate(new Uint8Array(RELAXED_SIMD_PROBE))) {
    return isShared
      ? new URL("../generated/cresset-relaxed-threads.wasm", import.meta.url)
      : new URL("../generated/cresset-relaxed.wasm", import.meta.url);
  }
  return isShared
    ? new URL("../generated/cresset-threads.wasm", import.meta.url)
    : new URL("../generated/cresset.wasm", import.meta.url);
}

async function start(source: WasmSource, helpers: readonly Helper[]): Promise<void> {
  const isLocation = typeof source === "string" || source instanceof URL;
  const name = isLocation ? source.toString() : "the wasm given";
  try {
    const module = isLocation ? await compileAt(source) : await compile(source, name);
    const isShared = WebAssembly.Module.imports(module).some(({ kind }) => kind === "memory");
    // The glue makes a shared memory unless it is given one, though the module may have its own.
    const unused = isShared ? undefined : new WebAssembly.Memory({ initial: 0, maximum: 0 });
    const started = await instantiate({ module_or_path: module, memory: unused });
    leaveGap();
    if (isShared) await joinHelpers(helpers, { module, memory: started.memory });
    else for (const helper of helpers) helper.dismiss();
    ({ memory } = started);
  } catch (cause) {
    if (cause instanceof CressetError) throw cause;
    const isBadFile = cause instanceof WebAssembly.CompileError || cause instanceof WebAssembly.LinkError;
    throw new CressetError(isBadFile ? "format" : "io", `init: cannot load ${name}: ${String(cause)}`, { cause });
  }
}

async function compileAt(location: string | URL): Promise<WebAssembly.Module> {
  const [files, name] = [filesFor(location), location.toString()];
  if (files) return compile(await files.promises.readFile(pathOrUrl(location)), name);
  const response = await fetch(location);
  if (!response.ok) throw new CressetError("io", `init: ${name} answered with status ${response.status}`);
  const canStream = response.headers.get("Content-Type") === "application/wasm";
  return canStream ? WebAssembly.compileStreaming(response) : compile(await response.arrayBuffer(), name);
}

async function compile(source: unknown, name: string): Promise<WebAssembly.Module> {
  if (source instanceof WebAssembly.Module) return source;
  const view = source instanceof ArrayBuffer ? new Uint8Array(source) : source;
  if (!ArrayBuffer.isView(view)) throw wrongArgument("init", "wasm", "a URL or bytes", source);
  const bytes = new Uint8Array(view.buffer as ArrayBuffer, view.byteOffset, view.byteLength);
  if (MAGIC.every((byte, at) => bytes[at] === byte)) return WebAssembly.compile(bytes);
  const isHtml = /^\s*</.test(new TextDecoder().decode(bytes.subarray(0, 64)));
  const what = isHtml ? "HTML, which servers often send for a file that they lack" : "something else";
  throw new CressetError("format", `init: ${name} is not wasm but ${what}; the option wasm can say where the file is`);
}
