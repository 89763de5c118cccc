// The wasm's memory runs out. It has 128 MiB here.

import * as torch from "cresset";
import { equal, fails, holds, ok, test } from "../harness.js";

const MIB = 1 << 20;
const bytes = (/** @type {number} */ count) => torch.empty([count], { dtype: "uint8" });

/** @type {Record<string, (some: torch.Tensor) => torch.Tensor>} */
const FILLERS = {
  "large tensors": () => bytes(3 * MIB),
  "small tensors": () => bytes(1000),
  views: (some) => some.view(1, 1),
  "nodes of a graph": (some) => some.sin(),
  "copies of an array": () => torch.tensor(new Uint8Array(3 * MIB)),
};

for (const [name, fill] of Object.entries(FILLERS)) {
  test(`filling it with ${name} is an error, and a read then frees them`, async () => {
    const survivor = torch.tensor([7], { requiresGrad: true });
    const hoard = [survivor];
    await fails("out-of-memory", /cannot allocate \d+ bytes on the CPU, where tensors hold \d+/, () => {
      for (;;) hoard.push(fill(/** @type {torch.Tensor} */ (hoard.at(-1))));
    });
    hoard.length = 0;
    await holds(survivor, [7]);
    await holds(
      bytes(24 * MIB)
        .fill_(1)
        .get(-1),
      1,
    );
  });
}

test("the cache is given back before an allocation fails", () => {
  torch.scope(() => Array.from({ length: 10 }, () => bytes(6 * MIB)).length);
  ok(torch.memoryStats().reservedBytes >= 60 * MIB);
  const large = bytes(80 * MIB);
  const { allocatedBytes, reservedBytes } = torch.memoryStats();
  equal([allocatedBytes, reservedBytes], [large.numel(), large.numel()]);
});

test("an op whose lists would not fit says so", async () => {
  const vast = torch.ones([1], { dtype: "bool" }).expand(20 * MIB);
  await fails("out-of-memory", /^nonzero: /, () => vast.nonzero());
  await fails("out-of-memory", /^unbind: /, () => vast.narrow(0, 0, MIB).unbind());
  await holds(vast.get(0), true);
});

test("an op whose graph would not fit says so", async () => {
  const empty = torch.ones([1 << 20, 0], { requiresGrad: true });
  await fails("out-of-memory", /^diff: /, () => empty.diff(1 << 20, 0));
  await holds(empty.sum(), 0);
});

test("running out in a backward pass leaves the runtime working", async () => {
  const w = torch.ones([1], { requiresGrad: true });
  const loss = w.expand(40 * MIB).get(0);
  await fails("out-of-memory", /cannot allocate/, () => loss.backward());
  ok(torch.isGradEnabled());
  w.mul(3).backward();
  await holds(w.grad, [3]);
});
