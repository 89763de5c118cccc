// Calls that overlap, exceptions in the middle of things, and who owns an array.

import * as torch from "cresset";
import { equal, holds, ok, test, thrownBy } from "../harness.js";

test("overlapping tasks get their own results, in the modes of their own calls", async (on) => {
  const task = async (/** @type {number} */ id) => {
    const x = torch.tensor([id, -1, id], { requiresGrad: true, ...on });
    const records = id % 2 === 0;
    for (let turn = 0; turn < 3; turn++) {
      const picked = await torch.scope(() => torch.setGradEnabled(records, () => x.maskedSelect(x.ge(0))));
      equal([picked.requiresGrad, torch.isGradEnabled()], [records, true]);
      equal(await Promise.all([picked.tolist(), picked.add(turn).sum().item()]), [[id, id], 2 * (id + turn)]);
    }
  };
  await Promise.all(Array.from({ length: 12 }, (_, id) => task(id)));
});

test("one task's error does not reach another", async (on) => {
  const x = torch.tensor([0, 1], on);
  const outcomes = await Promise.allSettled([x.nonzero(), x.maskedSelect(torch.ones([3], on)), x.item(), x.tolist()]);
  equal(
    outcomes.map(({ status }) => status),
    ["fulfilled", "rejected", "rejected", "fulfilled"],
  );
});

test("an exception under every mode, in a hook in a scope, leaves no mode and no memory behind", async (on) => {
  const mine = new Error("mine");
  const w = torch.ones([4], { requiresGrad: true, ...on });
  await holds(w, [1, 1, 1, 1]);
  const before = torch.memoryStats(on.device).allocatedBytes;
  const raise = () =>
    torch.inferenceMode(() =>
      torch.scope(() => {
        w.clone();
        throw mine;
      }),
    );
  const step = () => {
    const y = w.exp().sum();
    y.registerHook(raise);
    torch.noGrad(() => torch.autocast("float16", () => y.backward()));
  };
  ok((await thrownBy(() => torch.scope(step))) === mine);
  equal([torch.isGradEnabled(), torch.isInferenceModeEnabled(), torch.isAutocastEnabled()], [true, false, false]);
  // Other cases' garbage may have been collected meanwhile.
  ok(torch.memoryStats(on.device).allocatedBytes <= before);
  const after = w.mul(2);
  torch.scope(() => after.sum().backward());
  await holds(w.grad, [2, 2, 2, 2]);
});

test("arrays that went in or came out stay as they were, though tensors change and the memory grows", async (on) => {
  const given = Float32Array.of(1, 2, 3);
  const x = torch.tensor(given, on);
  const [got, saved, shape] = [await x.toTypedArray(), await torch.save({ x }), x.shape];
  const savedBefore = saved.slice();
  const loaded = /** @type {torch.Tensor} */ ((await torch.load(saved, on)).x);
  for (const tensor of [x, loaded]) tensor.zero_().unsqueeze_(0);
  torch.empty([300 << 20], { dtype: "uint8" }).dispose();
  equal([given, got, saved, shape], [Float32Array.of(1, 2, 3), Float32Array.of(1, 2, 3), savedBefore, [3]]);
  ok([got, saved].every(({ buffer }) => buffer instanceof ArrayBuffer));
  for (const array of [given, /** @type {Float32Array} */ (got), saved]) array.fill(9);
  await holds(torch.cat([x, loaded]).sum(), 0);
});
