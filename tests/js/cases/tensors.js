// Making tensors, asking about them, and reading them back.

import * as torch from "cresset";
import { equal, fails, holds, ok, test, testOnGpu } from "../harness.js";

test("the kind of the data decides the dtype, and its values do not", (on) => {
  const data = [1, [1.5], [[1n]], [true], [true, 2], [true, 2n], [1n, 2], []];
  const dtypes = ["float32", "float32", "int64", "bool", "float32", "int64", "float32", "float32"];
  equal(
    data.map((part) => torch.tensor(part, on).dtype),
    dtypes,
  );
  equal(
    [2, 2.5, 2n, true].map((fill) => torch.full([1], fill, on).dtype),
    ["float32", "float32", "int64", "bool"],
  );
  equal(torch.full([1], { fillValue: 2, ...on }).dtype, "float32");
  equal([torch.arange(3, on).dtype, torch.arange(torch.asFloat(3), on).dtype], ["int64", "float32"]);
  equal([torch.float32, torch.long], ["float32", "int64"]);
});

test("typed arrays go in and come out as copies", async (on) => {
  const arrays = [Uint8Array.of(0, 255, 7), Int8Array.of(-128, 1), Int16Array.of(-300), Int32Array.of(2 ** 31 - 1)];
  for (const array of [...arrays, BigInt64Array.of(-(2n ** 63n), 2n ** 63n - 1n), Float32Array.of(NaN, -0, 0.5)]) {
    equal(await torch.tensor(array, on).toTypedArray(), array);
  }
  const source = Float32Array.of(1, 2, 3, 4);
  const x = torch.tensor(source.subarray(1, 3), on);
  source.fill(9);
  (await x.toTypedArray()).reverse();
  await holds(x, [2, 3]);
});

test("data is converted to the dtype named", async (on) => {
  equal(await torch.tensor([0.1], { dtype: "float16", ...on }).toTypedArray(), Float32Array.of(0.0999755859375));
  equal(await torch.tensor(Uint8Array.of(0, 2), { dtype: "bool", ...on }).toTypedArray(), Uint8Array.of(0, 1));
  equal(
    await torch.tensor([2n ** 62n + 1n, 1.9], { dtype: "int64", ...on }).toTypedArray(),
    BigInt64Array.of(2n ** 62n + 1n, 1n),
  );
  await holds(torch.tensor(Uint32Array.of(2 ** 32 - 1), { dtype: "int64", ...on }), [2 ** 32 - 1]);
  await holds(torch.tensor([Float32Array.of(1, 2), [3, 4]], on), [
    [1, 2],
    [3, 4],
  ]);
  await holds(torch.tensor(torch.tensor([1.5], on), { dtype: "int32" }), [1]);
});

test("data of several chunks arrives whole", async (on) => {
  const data = Int32Array.from({ length: 2_500_001 }, (_, at) => at);
  const read = await torch.tensor(data, on).toTypedArray();
  ok(read.length === data.length && data.every((value, at) => read[at] === value));
});

test("bad data is refused", async (on) => {
  await fails("shape", /tensor: .*\[2, 2\].*1 items/, () => torch.tensor([[1, 2], [3]], on));
  await fails("shape", /tensor: /, () => torch.tensor([1, [2]], on));
  await fails("value", /300 does not fit in uint8/, () => torch.tensor([300], { dtype: "uint8", ...on }));
  await fails("value", /NaN does not fit/, () => torch.tensor([NaN], { dtype: "int32", ...on }));
  await fails("dtype", /Uint32Array/, () => torch.tensor(Uint32Array.of(1), on));
  await fails("dtype", /int64/, () => torch.tensor([1n], { requiresGrad: true, ...on }));
  // @ts-expect-error: strings are not data
  await fails("value", /"1"/, () => torch.tensor(["1"], on));
  // @ts-expect-error: the constructor is not public
  await fails("value", /torch\.tensor/, () => new torch.Tensor(1, 1));
});

test("a view shares storage, and has PyTorch's strides", async (on) => {
  const x = torch.arange(6, on);
  const rows = x.view(2, 3);
  equal(
    [rows.stride(), rows.t().stride(), rows.T.shape, rows.mT.shape],
    [
      [3, 1],
      [1, 3],
      [3, 2],
      [3, 2],
    ],
  );
  equal([rows.isContiguous(), rows.t().isContiguous(), rows.get(1).storageOffset()], [true, false, 3]);
  equal([rows.size(), rows.size(-1), rows.stride(0), rows.dim(), rows.ndim, rows.numel()], [[2, 3], 3, 3, 2, 2, 6]);
  equal([rows.dtype, rows.device], ["int64", on.device]);
  rows.get(1).mul_(10);
  await holds(x, [0, 1, 2, 30, 40, 50]);
  equal(x.version, 1);
  await fails("shape", /^view: /, () => rows.t().view(-1));
  await fails("index", /^size: .*2/, () => rows.size(2));
});

test("float32 arithmetic is float32", async (on) => {
  equal(await torch.tensor(1e8, on).add(1).sub(1e8).item(), 0);
});

test("a safe integer is a Python int, and any other number a float", async (on) => {
  const bytes = torch.tensor(Uint8Array.of(1), on);
  equal(
    [2, 2n, true, 2.5, -0, 1e30, torch.asFloat(2)].map((other) => bytes.mul(other).dtype.replace(/\d+/, "")),
    ["uint", "uint", "uint", "float", "float", "float", "float"],
  );
  await holds(bytes.sub(128), [129]);
  await holds(bytes.sub(torch.asFloat(128)), [-127]);
  await holds(torch.pow(torch.asFloat(10000), torch.arange(3, on).neg()).mul(1e8), [1e8, 1e4, 1], 1e-5);
  const wide = torch.tensor([0n], on);
  for (const value of [-(2n ** 63n), -1n, 2n ** 32n, 2n ** 63n - 1n])
    equal(await wide.add(value).toTypedArray(), BigInt64Array.of(value));
});

test("only in-place ops return the same handle", (on) => {
  const x = torch.ones([2], on);
  ok(x.add_(1) === x && x.requiresGrad_(false) === x);
  ok(x.contiguous() !== x && x.to(on.device) !== x);
});

test("several results are an array with named fields", async (on) => {
  const result = torch.tensor([[1, 5, 2]], on).max(1);
  ok(Array.isArray(result) && result.values === result[0] && result.indices === result[1]);
  await holds(result.indices, [1]);
  equal(
    torch
      .arange(5, on)
      .split(2)
      .map((part) => part.shape),
    [[2], [2], [1]],
  );
});

test("get and set take Python's indices", async (on) => {
  const x = torch.arange(12, on).view(3, 4);
  await holds(x.get(-1, "1:3"), [9, 10]);
  await holds(x.get("::2", null, "...", -0), [[0], [8]]);
  await holds(x.get(torch.slice(1), torch.slice(1, null, 2)), [[1, 3]]);
  await holds(x.get([2, 0], torch.tensor([1n, 3n], on)), [9, 3]);
  await holds(await x.getAsync(x.gt(9)), [10, 11]);
  await holds(await x.getAsync([false, true, false], ":2"), [[4, 5]]);
  x.set([0, "::2"], -1);
  x.set(x.gt(9), 0);
  x.set([1], torch.tensor([7n], on));
  await holds(x, [
    [-1, 1, -1, 3],
    [7, 7, 7, 7],
    [8, 9, 0, 0],
  ]);
  await fails("index", /^get: .*3/, () => x.get(3));
  await fails("index", /^get: .*1\.5/, () => x.get(1.5));
  await fails("index", /^get: "1-2"/, () => x.get("1-2"));
});

test("a read sees the tensor as it was at the call", async (on) => {
  const x = torch.tensor([1, 2], on);
  const mask = x.gt(1);
  const reads = Promise.all([x.tolist(), x.getAsync(mask)]);
  x.add_(1);
  mask.fill_(true);
  x.dispose();
  const [list, picked] = await reads;
  equal(list, [1, 2]);
  await holds(picked, [2]);
});

test("item and tolist give numbers and booleans", async (on) => {
  equal([await torch.tensor([[3n]], on).item(), await torch.tensor(true, on).item()], [3, true]);
  equal([await torch.zeros([2, 0], on).tolist(), await torch.tensor(2, on).tolist()], [[[], []], 2]);
  await fails("value", /^item: .*2\^53/, () => torch.tensor(2n ** 53n + 1n, on).item());
  await fails("shape", /^item: .*\[2\]/, () => torch.ones([2], on).item());
});

test("cpu() detaches, and outlives the scope that asked for it", async (on) => {
  const copy = await torch.scope(() => torch.tensor([1], { requiresGrad: true, ...on }).cpu());
  equal([copy.device, copy.requiresGrad, copy.tolistSync(), copy.itemSync()], ["cpu", false, [1], 1]);
  equal(copy.cpuSync().toTypedArraySync(), Float32Array.of(1));
  equal(String(copy), "tensor([1.])");
});

testOnGpu("a GPU tensor mixes with no CPU tensor, has no float64, and prints no values", async (on) => {
  const x = torch.ones([2], on);
  await fails("device", /^add: .*(cpu.*gpu|gpu.*cpu)/i, () => x.add(torch.ones([2])));
  await fails("unsupported", /float64/, () => torch.tensor(Float64Array.of(1), on));
  equal(String(x), "tensor(..., device='gpu', size=(2,), dtype=torch.float32)");
});

testOnGpu("the GPU counts its work, and has the limits that were asked for", async (on) => {
  const before = torch.gpu.stats();
  torch.ones([8], on).exp();
  await torch.gpu.synchronize();
  const after = torch.gpu.stats();
  ok(after.dispatches > before.dispatches && after.submits > before.submits && after.pipelines > 0);
  const { software, limits } = torch.gpu.info();
  equal([torch.gpu.isAvailable(), limits.maxStorageBufferBindingSize], [!software, 128 << 20]);
});

test("a seed gives the same numbers, on any device", async (on) => {
  torch.manualSeed(7);
  const expected = await torch.rand([5]).tolist();
  const generator = torch.scope(() => new torch.Generator()).manualSeed(7n);
  await holds(torch.rand([5], { generator, ...on }), expected);
  ok(String(await torch.rand([5], { generator, ...on }).tolist()) !== String(expected));
  equal(generator.manualSeed(-1).initialSeed(), 2n ** 64n - 1n);
  await fails("value", /^manualSeed: .*1\.5/, () => torch.manualSeed(1.5));
});
