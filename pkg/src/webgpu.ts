// Lets wgpu, which looks only at a browser's `navigator.gpu`, use any WebGPU entry point, such as Dawn's in Node.

import { helperScript, nodeModules } from "./paths.js";

/** What `navigator.gpu` is. */
export interface GpuEntryPoint {
  requestAdapter(options?: never): Promise<unknown>;
}

interface Featured {
  features: Iterable<string>;
}

interface Device extends Featured {
  queue: { writeBuffer(buffer: unknown, offset: number, bytes: Uint8Array, ...range: unknown[]): void };
}

interface Adapter extends Featured {
  requestDevice(descriptor: unknown): Promise<Device>;
}

/** Dawn shuts down when its entry point is collected. */
const inUse = /* @__PURE__ */ new Set<GpuEntryPoint>();

let dawn: GpuEntryPoint | undefined;

/** The environment's own entry point, or in Node that of the optional `webgpu` package, or why there is neither. */
export function findEntryPoint(): GpuEntryPoint | string {
  const [builtIn, node] = [builtInEntryPoint(), nodeModules()];
  const missing = "this environment has no WebGPU: navigator.gpu is missing";
  if (builtIn || !node) return builtIn ?? missing;
  try {
    // Bundlers would follow an `import`, and write the build's own path for a bare `import.meta.url`.
    const load = node("node:module").createRequire(helperScript());
    return (dawn ??= (load("webgpu") as { create(flags: string[]): GpuEntryPoint }).create([]));
  } catch (error) {
    return `${missing}, and the npm package webgpu does not load: ${String(error).replace(/\n.*/s, "")}`;
  }
}

export function builtInEntryPoint(): GpuEntryPoint | undefined {
  return (globalThis as { navigator?: { gpu?: GpuEntryPoint } }).navigator?.gpu;
}

/** Calls `open` with the globals that wgpu looks for, which last only until it has asked for an adapter. */
export async function openThrough(entryPoint: GpuEntryPoint, open: () => Promise<void>): Promise<void> {
  inUse.add(entryPoint);
  const requestAdapter = async (options: never) => {
    restore();
    const adapter = (await entryPoint.requestAdapter(options)) as Adapter | null;
    if (!adapter) return null;
    const requestDevice = adapter.requestDevice.bind(adapter);
    const value = async (descriptor: unknown) => withFeatureSet(withPrivateWrites(await requestDevice(descriptor)));
    return withFeatureSet(Object.defineProperty(adapter, "requestDevice", { value }));
  };
  const restore = replaceGlobals({ Window: Object, navigator: { gpu: { requestAdapter } } });
  try {
    await open();
  } finally {
    restore();
  }
}

/** Dawn's set of features lacks `values`. */
function withFeatureSet(owner: Featured): Featured {
  return Object.defineProperty(owner, "features", { value: new Set(owner.features) });
}

/** Dawn ends the process when it is given shared memory, which the wasm's is if it has threads. */
function withPrivateWrites(device: Device): Device {
  const { queue } = device;
  const write = queue.writeBuffer.bind(queue);
  queue.writeBuffer = (buffer, offset, bytes, ...range) =>
    write(buffer, offset, bytes.buffer instanceof ArrayBuffer ? bytes : bytes.slice(), ...range);
  // Dawn makes a new object for each `queue`.
  return Object.defineProperty(device, "queue", { value: queue });
}

/** Gives the function that undoes it, which may be called again. */
function replaceGlobals(globals: Record<string, unknown>): () => void {
  const originals = Object.entries(globals).map(([name, value]) => {
    const original = Object.getOwnPropertyDescriptor(globalThis, name);
    Object.defineProperty(globalThis, name, { value, configurable: true, writable: true });
    return { name, original };
  });
  return () => {
    for (const { name, original } of originals.splice(0)) {
      if (original) Object.defineProperty(globalThis, name, original);
      else Reflect.deleteProperty(globalThis, name);
    }
  };
}
