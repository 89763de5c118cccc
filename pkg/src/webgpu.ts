// Lets wgpu, which looks only at a browser's `navigator.gpu`, use any WebGPU entry point, such as Dawn's in Node.

/** What `navigator.gpu` is. */
export interface GpuEntryPoint {
  requestAdapter(options?: never): Promise<unknown>;
}

interface Featured {
  features: Iterable<string>;
}

interface Adapter extends Featured {
  requestDevice(descriptor: unknown): Promise<Featured>;
}

/** Dawn shuts down when its entry point is collected. */
const inUse = /* @__PURE__ */ new Set<GpuEntryPoint>();

/** Calls `open` with the globals that wgpu looks for, which last only until it has asked for an adapter. */
export async function openThrough(entryPoint: GpuEntryPoint, open: () => Promise<void>): Promise<void> {
  inUse.add(entryPoint);
  const requestAdapter = async (options: never) => {
    restore();
    const adapter = (await entryPoint.requestAdapter(options)) as Adapter | null;
    if (!adapter) return null;
    const requestDevice = adapter.requestDevice.bind(adapter);
    const value = async (descriptor: unknown) => withFeatureSet(await requestDevice(descriptor));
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
