// `dispose`, `scope`, `keep`, and memory that looks after itself.

import * as torch from "cresset";
import { equal, fails, holds, ok, test, thrownBy } from "../harness.js";

/** @param {torch.Tensor} tensor */
const isGone = (tensor) => fails("disposed", /disposed/, () => tensor.shape);

test("a disposed handle is an error, and never the tensor that took its place", async (on) => {
  const x = torch.tensor([1], on);
  x.dispose();
  const successor = torch.tensor([2], on);
  x.dispose();
  await fails("disposed", /^add: /, () => x.add(1));
  await fails("disposed", /^cat: /, () => torch.cat([successor, x]));
  await fails("disposed", /^item: /, () => x.item());
  await holds(successor, [2]);
  successor[Symbol.dispose]();
  await isGone(successor);
});

test("disposing a handle harms no view and no graph", async (on) => {
  const x = torch.tensor([1, 2], { requiresGrad: true, ...on });
  const factor = torch.tensor([3, 4], on);
  const [view, loss] = [factor.get(1), x.mul(factor).sum()];
  factor.dispose();
  loss.backward();
  await holds(view, 4);
  await holds(x.grad, [3, 4]);
});

test("a scope frees all but what it returns and what is kept", async (on) => {
  const before = torch.ones([1], on);
  /** @type {torch.Tensor[]} */
  const made = [];
  const result = torch.scope(() => {
    const inner = torch.scope(() => {
      made.push(torch.keep(before.add(1)));
      return before.add(2);
    });
    made.push(inner, inner.add(1));
    const returned = { list: [before, inner.add(2)], self: {} };
    return Object.assign(returned, { self: returned });
  });
  await holds(torch.cat([...made.slice(0, 1), ...result.list]), [2, 1, 5]);
  for (const tensor of made.slice(1)) await isGone(tensor);
});

test("a scope that throws frees everything, and is over", async (on) => {
  /** @type {torch.Tensor[]} */
  const made = [];
  const error = new Error("mine");
  const failing = () => {
    made.push(torch.ones([1], on));
    throw error;
  };
  ok((await thrownBy(() => torch.scope(failing))) === error);
  const after = torch.ones([1], on);
  torch.scope(() => null);
  await holds(after, [1]);
  for (const tensor of made) await isGone(tensor);
});

test("a scope takes no async function, but may return a read", async (on) => {
  await fails("value", /^scope: .*async/, () => torch.scope(async () => torch.ones([1], on).item()));
  equal(await torch.scope(() => torch.ones([1], on).add(1).item()), 2);
});

test("a gradient outlives the scope that looked at it", async (on) => {
  const w = torch.ones([2], { requiresGrad: true, ...on });
  /** @type {(torch.Tensor | null)[]} */
  const seen = [];
  torch.scope(() => {
    w.sum().backward();
    seen.push(w.grad);
  });
  await holds(seen[0], [1, 1]);
  ok(w.grad === seen[0]);
  torch.scope(() => (w.grad = null));
  await holds(seen[0], [1, 1]);
});

test("a steady training step holds no more memory, and asks the driver for none", async (on) => {
  const x = torch.randn([32, 64], on);
  const w = torch.randn([16, 64], { requiresGrad: true, ...on });
  const step = () => {
    w.grad = null;
    torch.nn.functional.linear(x, w).relu().sum().backward();
    torch.noGrad(() => w.sub_(/** @type {torch.Tensor} */ (w.grad), { alpha: 0.01 }));
  };
  const after = (/** @type {number} */ steps) => {
    for (let done = 0; done < steps; done++) torch.scope(step);
    const { allocatedBytes, driverAllocations } = torch.memoryStats(on.device);
    return { allocatedBytes, driverAllocations };
  };
  equal(after(3), after(20));
  ok(Number.isFinite(await w.sum().item()));
});

test("a loop with one awaited read and no clean-up runs in flat memory", async (on) => {
  const [steps, bytes] = [64, 8 << 20];
  const start = torch.memoryStats(on.device).allocatedBytes;
  const survivor = torch.tensor(5, on);
  for (const read of [
    () => survivor.add(1).item(),
    () => survivor.cpu(),
    () => survivor.nonzero(),
    torch.gpu.synchronize,
  ]) {
    let most = 0;
    for (let step = 0; step < steps; step++) {
      torch.empty([bytes], { dtype: "uint8", ...on });
      await read();
      most = Math.max(most, torch.memoryStats(on.device).allocatedBytes - start);
    }
    ok(most < 256e6, `${most >> 20} MB were held at once, of ${(steps * bytes) >> 20} MB, with ${read.toString()}`);
  }
  await holds(survivor, 5);
});

test("a size that overflows, or that JavaScript cannot hold, is an error", async (on) => {
  const one = torch.ones([1], on);
  await fails("shape", /^empty: .*overflows/, () => torch.empty([2 ** 16, 2 ** 16], on));
  await fails("shape", /^expand: .*overflows/, () => one.expand(2 ** 32 + 1));
  await fails("out-of-memory", /^zeros: /, () => torch.zeros([2 ** 30], { dtype: "int64", ...on }));
  await fails("out-of-memory", /^tolist: .*toTypedArray/, () => one.expand(2 ** 30, 0, 1).tolist());
  await fails("out-of-memory", /./, () =>
    one
      .long()
      .expand(2 ** 31 - 1)
      .toTypedArray(),
  );
  await holds(one.add_(1), [2]);
});

test(
  "addresses above 2 GB work",
  async () => {
    const blocks = [1, 2, 3].map(() => torch.empty([800 << 20], { dtype: "uint8" }));
    const high = blocks.map((block) => block.get("-4:").fill_(7));
    const long = Array.from({ length: 100_000 }, () => 1);
    await fails("value", /^exp: /, () => torch.exp(/** @type {never} */ (long)));
    await holds(torch.cat(high).sum(), 84);
    await fails("out-of-memory", /^empty: /, () => torch.empty([2000 << 20], { dtype: "uint8" }));
    for (const tensor of [...blocks, ...high]) tensor.dispose();
    await holds(torch.tensor([1]).add(1), [2]);
  },
  { only: "cpu" },
);
