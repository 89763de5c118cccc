// Which calls wait and which do not, and what may cross between devices.

import * as torch from "cresset";
import { equal, fails, holds, ok, test, testOnGpu } from "../harness.js";

const F = torch.nn.functional;

test("the calls that read values return promises, and have twins for the CPU", async (on) => {
  const x = torch.tensor([2n, 0n, 0n, 2n], on);
  const [one, mask] = [x.get(0), x.gt(0)];
  /** @type {[Promise<unknown>, () => unknown, unknown][]} */
  const reads = [
    [one.item(), () => one.itemSync(), 2],
    [x.tolist(), () => x.tolistSync(), [2, 0, 0, 2]],
    [one.toTypedArray(), () => one.toTypedArraySync(), BigInt64Array.of(2n)],
    [x.equal(x), () => x.equalSync(x), true],
    [torch.allclose(x, x.add(1)), () => torch.allcloseSync(x, x.add(1)), false],
    [one.cpu(), () => one.cpuSync(), 2],
    [x.nonzero(), () => x.nonzeroSync(), [[0], [3]]],
    [torch.argwhere(x), () => torch.argwhereSync(x), [[0], [3]]],
    [x.maskedSelect(mask), () => x.maskedSelectSync(mask), [2, 2]],
    [x.unique(), () => x.uniqueSync(), [0, 2]],
    [x.uniqueConsecutive(), () => x.uniqueConsecutiveSync(), [2, 0, 2]],
    [x.bincount(), () => x.bincountSync(), [2, 0, 2]],
  ];
  const plain = (/** @type {unknown} */ result) => (torch.isTensor(result) ? result.tolist() : result);
  for (const [promise, twin, expected] of reads) {
    ok(promise instanceof Promise, `${twin.toString()} is the twin of a call that returns at once`);
    equal(await plain(await promise), expected);
    if (on.device === "gpu") await fails("device", /await \w+\(\)/, twin);
    else equal(await plain(twin()), expected);
  }
});

test("the forms that need values to know a shape point to twins that work on both devices", async (on) => {
  const x = torch.tensor([1n, 2n], on);
  const first = (/** @type {torch.Tensor[]} */ [part]) => /** @type {torch.Tensor} */ (part);
  /** @type {[string, () => torch.Tensor, Promise<torch.Tensor>, torch.Nested][]} */
  const forms = [
    ["get", () => x.get(x.gt(1)), x.getAsync(x.gt(1)), [2]],
    ["narrow", () => x.narrow(0, x.get(0), 1), x.narrowAsync(0, x.get(0), 1), [2]],
    ["tensorSplit", () => first(x.tensorSplit(x)), x.tensorSplitAsync(x).then(first), [1]],
    ["oneHot", () => F.oneHot(x.get(1)), F.oneHotAsync(x.get(1)), [0, 0, 1]],
    ["repeatInterleave", () => x.repeatInterleave(x), x.repeatInterleaveAsync(x), [1, 2, 2]],
  ];
  for (const [name, atOnce, twin, expected] of forms) {
    await holds(await twin, expected);
    if (on.device === "gpu") await fails("device", new RegExp(`^${name}: .*${name}Async`), atOnce);
    else await holds(atOnce(), expected);
  }
});

test("masked writes, and the forms that are told their shape, return at once", async (on) => {
  const x = torch.tensor([1n, 2n], on);
  await holds(x.indexPut([x.gt(1)], torch.tensor(7n, on)), [1, 7]);
  await holds(x.clone().set(x.gt(1), 5), [1, 5]);
  await holds(F.oneHot(x.get(0), 2), [0, 1]);
  await holds(x.repeatInterleave(x, { outputSize: 3 }), [1, 2, 2]);
});

test("every dtype works, and int64 has all its bits", async (on) => {
  const { uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64 } = torch;
  for (const dtype of /** @type {const} */ ([uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64])) {
    if (dtype === float64 && on.device === "gpu") continue;
    const x = torch.tensor([1, 2, 3], { dtype, ...on }).mul(2);
    equal([x.dtype, await x.tolist(), await x.gt(2).tolist()], [dtype, [2, 4, 6], [false, true, true]]);
  }
  const square = torch.tensor([2n ** 31n + 1n], on).square();
  equal(await square.toTypedArray(), BigInt64Array.of(2n ** 62n + 2n ** 32n + 1n));
});

testOnGpu("values go to the GPU at once, come back by a promise, and gradients do not cross", async (on) => {
  const [host, x] = [torch.tensor([1, 2]), torch.tensor([3, 4], on)];
  const moved = host.to("gpu");
  equal(moved.device, "gpu");
  await holds(moved, [1, 2]);
  await holds(x.clone().copy_(host), [1, 2]);
  await fails("device", /^to: .*await x\.cpu\(\)/, () => x.to("cpu"));
  await fails("device", /^copy_: .*await x\.cpu\(\)/, () => host.copy_(x));
  await fails("autograd", /^to: .*detach/, () => host.requiresGrad_().to("gpu"));
  equal(torch.noGrad(() => host.to("gpu")).requiresGrad, false);
});

test("a 0-d CPU operand and a CPU index go with a tensor of any device", async (on) => {
  const x = torch.tensor([3, 4], on);
  const results = [x.mul(torch.tensor(2)), torch.tensor(10).sub(x), x.get(torch.tensor([1n, 0n]))];
  ok(results.every(({ device }) => device === on.device));
  await holds(torch.cat(results), [6, 8, 7, 6, 4, 3]);
  await holds(x.get(torch.tensor([false, true])), [4]);
});

testOnGpu("a bad index that only the GPU can see rejects the next read, and no later one", async (on) => {
  const x = torch.tensor([3, 4], on);
  x.indexSelect(0, torch.tensor([5n], on));
  await fails("index", /index 5 .*indexSelect$/, () => x.tolist());
  await holds(x, [3, 4]);
});

test("memoryStats follows a tensor, and emptyCache gives its memory back", async (on) => {
  const stats = () => torch.memoryStats(on.device);
  equal(Object.keys(stats()), ["allocatedBytes", "reservedBytes", "peakAllocatedBytes", "driverAllocations"]);
  equal(Object.keys(torch.gpu.info()), ["name", "software", "limits", "unavailableReason"]);
  const before = stats();
  const during = torch.scope(() => (torch.empty([1 << 20], on), stats()));
  equal([during.allocatedBytes - before.allocatedBytes, stats().allocatedBytes], [4 << 20, before.allocatedBytes]);
  ok(during.peakAllocatedBytes >= during.allocatedBytes && during.reservedBytes >= during.allocatedBytes);
  if (on.device === "cpu") return;
  await torch.gpu.synchronize();
  const cached = stats().reservedBytes;
  torch.gpu.emptyCache();
  ok(stats().reservedBytes <= cached - (4 << 20));
});
