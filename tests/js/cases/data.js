// Datasets, batches and shuffling.

import * as torch from "cresset";
import { equal, fails, holds, ok, test } from "../harness.js";

const { DataLoader, randomSplit, Subset, TensorDataset } = torch.utils.data;

/** @param {Iterable<[torch.Tensor, ...unknown[]]>} loader */
const epoch = async (loader) =>
  /** @type {number[][]} */ (await Promise.all([...loader].map(([first]) => first.tolist())));
/** @param {number[][]} batches */
const sorted = (batches) => batches.flat().sort((a, b) => a - b);
const DIGITS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];

test("a loader gives every sample once, in an order that the seed decides", async (on) => {
  const dataset = new TensorDataset(torch.arange(10, on), torch.arange(10, on).neg());
  equal(await epoch(new DataLoader(dataset, 4)), [
    [0, 1, 2, 3],
    [4, 5, 6, 7],
    [8, 9],
  ]);
  equal(
    [new DataLoader(dataset, 4).length, (await epoch(new DataLoader(dataset, 4, { dropLast: true }))).length],
    [3, 2],
  );

  const seeded = () =>
    new DataLoader(dataset, { batchSize: 5, shuffle: true, generator: new torch.Generator().manualSeed(7) });
  const loader = seeded();
  const [first, second] = [await epoch(loader), await epoch(loader)];
  equal([sorted(first), await epoch(seeded())], [DIGITS, first]);
  ok(String(first) !== String(second));
  for (const [numbers, negatives] of loader) {
    ok(numbers.device === on.device);
    await holds(numbers.add_(negatives), [0, 0, 0, 0, 0]);
  }
  await holds(dataset.tensors[0], DIGITS);
});

test("a random split shares the samples out, by counts or by shares", async (on) => {
  const dataset = new TensorDataset(torch.arange(10, on));
  const parts = randomSplit(dataset, [0.34, 0.33, 0.33], new torch.Generator().manualSeed(1));
  equal(
    parts.map((part) => part.length),
    [4, 3, 3],
  );
  equal(sorted((await Promise.all(parts.map((part) => epoch(new DataLoader(part, 2))))).flat()), DIGITS);
  equal(await epoch(new DataLoader(new Subset(dataset, [7, 2]), 2)), [[7, 2]]);
  await fails("value", /^randomSplit: \[4, 5\] must add up/, () => randomSplit(dataset, [4, 5]));
  await fails("index", /^Subset: index 10/, () => new Subset(dataset, [10]));
});

test("any samples are collated part by part, or by a function of the user's", async (on) => {
  const samples = [1, 2].map((n) => ({
    x: torch.full([1], n, on),
    label: BigInt(n),
    rest: /** @type {const} */ ([n / 2, `#${n}`, Uint8Array.of(n)]),
  }));
  const [batch] = new DataLoader(samples, 2);
  ok(batch);
  await holds(batch.x, [[1], [2]]);
  await holds(batch.rest[0], [0.5, 1]);
  equal([batch.label.dtype, batch.rest[1], batch.rest[2].dtype], ["int64", ["#1", "#2"], "uint8"]);
  equal([...new DataLoader([1, 2, 3], { batchSize: 2, collateFn: (numbers) => numbers.join("+") })], ["1+2", "3"]);

  class Doubled extends TensorDataset {
    /** @override */
    at(/** @type {number} */ index) {
      return super.at(index).map((tensor) => tensor.mul(2));
    }
  }
  await holds([...new DataLoader(new Doubled(torch.arange(2, on)), 2)].flat()[0], [0, 2]);
});

test(
  "bad data is an error that says what is wrong",
  async () => {
    await fails("shape", /^TensorDataset: .* \[2\], \[3\]/, () => new TensorDataset(torch.ones([2]), torch.ones([3])));
    await fails("value", /^DataLoader: batchSize must be a positive/, () => new DataLoader([1], 0));
    await fails("value", /^DataLoader: dataset must be/, () => new DataLoader(/** @type {never} */ (new Set([1]))));
    await fails("shape", /^defaultCollate: .* sample 1 is/, () => [...new DataLoader([[1], [1, 2]], 2)]);
    await fails("value", /^defaultCollate: .* of null/, () => [...new DataLoader([null])]);
  },
  { only: "cpu" },
);
