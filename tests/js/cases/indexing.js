// Indexing and copying where the device matters: what waits for values, what never does, and what may cross.

import * as torch from "cresset";
import { equal, fails, holds, ok, test, testOnGpu } from "../harness.js";

const { oneHot, oneHotAsync } = torch.nn.functional;

test("the forms whose shape hangs on values have twins that wait", async (on) => {
  const x = torch.arange(4, on);
  const [one, counts] = [torch.tensor(1n, on), torch.tensor([0n, 2n, 1n, 0n], on)];
  const part = await x.narrowAsync(0, one, 2);
  const pieces = await x.tensorSplitAsync(one.view(1));
  await holds(await x.repeatInterleaveAsync(counts), [1, 1, 2]);
  await holds(await torch.repeatInterleaveAsync(counts), [1, 1, 2]);
  await holds(await oneHotAsync(one), [0, 1]);
  x.neg_();
  await holds(part, [-1, -2]);
  await holds(pieces[1], [-1, -2, -3]);
});

test("those forms return at once when they are told the shape", async (on) => {
  const counts = torch.tensor([2n, 0n, 1n], on);
  await holds(torch.arange(3, on).repeatInterleave(counts, { outputSize: 3 }), [0, 0, 2]);
  await holds(oneHot(counts.get(0), 4), [0, 0, 1, 0]);
  await holds(torch.arange(5, on).get(counts.get(0)), 2);
});

testOnGpu("on the GPU, each of those forms points to its twin", async (on) => {
  const [x, one] = [torch.arange(4, on), torch.tensor(1n, on)];
  await fails("device", /narrowAsync/, () => x.narrow(0, one, 2));
  await fails("device", /tensorSplitAsync/, () => x.tensorSplit(one));
  await fails("device", /repeatInterleaveAsync/, () => x.repeatInterleave(one));
  await fails("device", /oneHotAsync/, () => oneHot(one));
  await fails("device", /await nonzero\(\)/, () => x.nonzeroSync());
});

test("writes through masks return at once", async (on) => {
  const x = torch.zeros([2, 3], on);
  const [rows, columns] = [torch.tensor([false, true], on), torch.tensor([true, false, true], on)];
  ok(x.set([":", columns], [1, 2]) === x);
  x.set([rows, columns], torch.tensor([3, 4], on));
  x.indexPut_([rows], torch.tensor(10, on), true);
  x.maskedScatter_(x.eq(0), torch.tensor([5, 6], on));
  await holds(x, [
    [1, 5, 2],
    [13, 10, 14],
  ]);
});

test("set takes arrays and booleans as get does", async (on) => {
  const x = torch.zeros([2, 2], { dtype: "int64", ...on });
  x.set([[1, 0], 0], [1, 2]);
  x.set([true, [false, true], -1], 3n);
  x.set(false, 9);
  await holds(x, [
    [2, 0],
    [1, 3],
  ]);
});

test("a bad index or count fails by the next read, and the runtime works on", async (on) => {
  const x = torch.ones([3], on);
  await fails("index", /index 3 is out of .* size 3/, () => x.get(torch.tensor([3n], on)).tolist());
  await fails("index", /index -4 is out of .* size 3/, () => x.set(torch.tensor([-4n], on), 0).tolist());
  const code = on.device === "cpu" ? "shape" : "value";
  await fails(code, /set/, () => x.set(x.gt(0), [7, 8]).tolist());
  await holds(x, [1, 1, 1]);
});

testOnGpu("CPU indices, masks and single numbers go with a GPU tensor, and nothing else does", async (on) => {
  const x = torch.arange(4, { dtype: "float32", ...on });
  await holds(x.get(torch.tensor([3n, 0n])), [3, 0]);
  await holds(x.get(torch.tensor([false, true, true, false])), [1, 2]);
  await holds(x.set(torch.tensor([0n]), torch.tensor(7)), [7, 1, 2, 3]);
  await holds(x.indexFill(0, torch.tensor([1n]), torch.tensor(5)), [7, 5, 2, 3]);
  await fails("device", /^get: /, () => torch.ones([2]).get(torch.tensor([0n], on)));
  await fails("device", /^cat: /, () => torch.cat([x, torch.ones([2])]));
  await fails("device", /^set: /, () => x.set([[0, 1]], torch.ones([2])));
});

testOnGpu("to and copy_ upload any layout as any dtype, and carry no gradient", async (on) => {
  const source = torch.tensor([1.5, 2.5, -3.5, 4.5], { dtype: "float64" }).view(2, 2).t();
  const moved = source.to("gpu", "int16");
  equal([moved.device, moved.dtype], ["gpu", "int16"]);
  const target = torch.zeros([2, 3], { dtype: "float16", ...on });
  target.get(":", "::2").copy_(source.get(0));
  source.zero_();
  await holds(moved.flatten(), [1, -3, 2, 4]);
  await holds(target.flatten(), [1.5, 0, -3.5, 1.5, 0, -3.5]);
  await fails("unsupported", /float64/, () => source.to("gpu"));
  await fails("device", /await x\.cpu\(\)/, () => source.copy_(moved));
  const trained = torch.ones([3], { requiresGrad: true });
  await fails("autograd", /^to: .*detach/, () => trained.to("gpu"));
  await fails("autograd", /^copy_: .*detach/, () => target.copy_(trained));
  ok(torch.noGrad(() => trained.to("gpu")).device === "gpu");
});

test("a memory format changes strides, and no value", async (on) => {
  const image = torch.arange(12, on).view(1, 3, 2, 2);
  const last = image.to({ memoryFormat: torch.channelsLast });
  equal([last.stride(), last.contiguous().stride()], [[12, 1, 6, 3], image.stride()]);
  ok(await last.equal(image));
});

test("an array that holds itself is no index", async (on) => {
  /** @type {unknown[]} */
  const circle = [];
  circle.push(circle, circle);
  await fails("shape", /nested/, () => torch.ones([2], on).get(/** @type {never} */ (circle)));
  await fails("index", /only integers/, () => torch.ones([2], on).get(/** @type {never} */ ([0, circle])));
});
