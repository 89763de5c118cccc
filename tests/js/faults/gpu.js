// A GPU that refuses work, runs out of memory, is lost, or is not given.
//
// The faults are injected through WebGPU's own objects.

import * as torch from "cresset";
import { equal, fails, holds, ok, test, thrownBy } from "../harness.js";

const start = () => torch.init({ limits: "default" });

/** @type {GPUDevice} The one that was last given work. */
let device;
// eslint-disable-next-line @typescript-eslint/unbound-method -- each is called with a device
const { createCommandEncoder, createBuffer, popErrorScope } = GPUDevice.prototype;
GPUDevice.prototype.createCommandEncoder = new Proxy(createCommandEncoder, {
  apply: (create, /** @type {GPUDevice} */ owner, /** @type {[]} */ args) => create.apply((device = owner), args),
});

/** Has the next buffer come dead, as it does from a browser that refuses it. */
function spoilNextBuffer() {
  device.createBuffer = (descriptor) => {
    Reflect.deleteProperty(device, "createBuffer");
    return createBuffer.call(device, { ...descriptor, usage: 0 });
  };
}

/** Has the innermost error scope, which is that for memory, hold an error. */
function reportNoMemory() {
  device.popErrorScope = async () => {
    Reflect.deleteProperty(device, "popErrorScope");
    await popErrorScope.call(device);
    return new GPUOutOfMemoryError("injected");
  };
}

async function loseDevice() {
  await torch.gpu.synchronize();
  device.destroy();
  await fails("device-lost", /GPU/, torch.gpu.synchronize);
}

// First, while the peak is its own.
test("1,000 steps of a growing cat keep reserved memory under 3 times the live peak", async (on) => {
  const row = torch.ones([1, 256], on);
  let [cache, most] = [row.clone(), 0];
  for (let step = 1; step < 1000; step++) {
    const previous = cache;
    cache = torch.cat([previous, row]);
    await torch.scope(() => cache.get(-1, -1).item());
    previous.dispose();
    most = Math.max(most, torch.memoryStats("gpu").reservedBytes);
  }
  const { peakAllocatedBytes } = torch.memoryStats("gpu");
  ok(peakAllocatedBytes < 3e6 && most < 3 * peakAllocatedBytes, `${most} reserved, for ${peakAllocatedBytes}`);
  await holds(cache.sum(), 256_000);
});

test("a tensor past the buffer limit is an error that names it", async (on) => {
  const half = torch.ones([1], on).expand(40 << 20);
  await fails("out-of-memory", /maxBufferSize/, () => torch.cat([half, half]).sum().item());
  await fails("out-of-memory", /maxBufferSize/, () => half.expand(2, -1).add(1).get(0, 0).item());
});

test("refused work rejects the next read and those that overlap it, and no later one", async (on) => {
  const x = torch.tensor([1, 2], on);
  await holds(x, [1, 2]);
  spoilNextBuffer();
  const total = torch.tensor(new Float32Array(700_001).fill(1), on).sum();
  const reads = [total.item(), total.item()];
  await Promise.all(reads.map((read) => fails("device", /refused work/, () => read)));
  await holds(x.add(1), [2, 3]);
});

test("running out of memory rejects the next read, and the dead buffer is not used again", async (on) => {
  const total = () => torch.scope(() => torch.tensor(new Float32Array(3e6).fill(1), on).sum().item());
  spoilNextBuffer();
  reportNoMemory();
  await fails("out-of-memory", /no room .* \d+ bytes in tensors; free/, total);
  equal(await total(), 3e6);
});

test("a lost device rejects pending and later reads, spares the CPU, and init gets a new one", async (on) => {
  const [host, x] = [torch.tensor([1, 2]), torch.tensor([3, 4], on)];
  await holds(x, [3, 4]);
  const pending = [x.add(1).tolist(), x.cpu(), x.nonzero(), torch.gpu.synchronize()];
  device.destroy();
  await Promise.all(pending.map((read) => fails("device-lost", /GPU/, () => read)));
  await fails("device-lost", /init/, () => x.tolist());
  await fails("device-lost", /init/, () => host.to("gpu"));
  ok(!torch.gpu.isAvailable() && torch.gpu.info().unavailableReason?.includes("lost"));
  await holds(host.add(1), [2, 3]);

  await start();
  const y = host.to("gpu");
  for (const use of [() => x.tolist(), () => x.add(y).tolist(), () => y.matmul(x).item(), () => x.add_(y).tolist()]) {
    await fails("device-lost", /lost/, use);
  }
  await holds(y.mul(2), [2, 4]);
});

test("init gets a new device even before the browser has announced the loss", async (on) => {
  await loseDevice();
  const lost = Object.getOwnPropertyDescriptor(GPUDevice.prototype, "lost") ?? {};
  Object.defineProperty(GPUDevice.prototype, "lost", { get: () => Promise.race([]) });
  await start();
  Object.defineProperty(GPUDevice.prototype, "lost", lost);
  await loseDevice();
  await start();
  await holds(torch.ones([1], on), [1]);
});

test("with no adapter or no device, init succeeds with the CPU and says why", async (on) => {
  await loseDevice();
  const refuse = () => Promise.reject(new Error("not today"));
  const withoutDevice = async () =>
    Object.assign((await navigator.gpu.requestAdapter()) ?? {}, { requestDevice: refuse });
  /** @type {[() => Promise<unknown>, RegExp][]} */
  const entryPoints = [
    [() => Promise.resolve(null), /no GPU adapter/],
    [refuse, /no GPU adapter/],
    [withoutDevice, /refused a device.*not today/s],
  ];
  for (const [requestAdapter, reason] of entryPoints) {
    await torch.init({ gpu: { requestAdapter } });
    const { unavailableReason } = torch.gpu.info();
    ok(!torch.gpu.isAvailable() && reason.test(String(unavailableReason)), String(unavailableReason));
    ok(reason.test(String(await thrownBy(() => torch.ones([1], on)))));
    await holds(torch.ones([1]).add(1), [2]);
  }
  await Promise.all([start(), start()]);
  await holds(torch.ones([1], on).add(1), [2]);
});
