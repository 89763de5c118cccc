// Shapes that reach each variant of the matrix product and of attention, so that the browser compiles them all.

import * as torch from "cresset";
import { equal, ok, test, testOnGpu } from "../harness.js";

const F = torch.nn.functional;

/**
 * Random values, in rows that start on multiples of `alignment` and are followed by NaN.
 * @type {(shape: number[], alignment: number, dtype: torch.DType, device: torch.Device) => torch.Tensor}
 */
function poisoned(shape, alignment, dtype, device) {
  const length = shape.at(-1) ?? 0;
  const padded = torch.randn([...shape.slice(0, -1), (Math.floor(length / 4) + 1) * 4 + (alignment % 4)]);
  padded.get("...", `${length}:`).fill_(NaN);
  return padded.to(dtype).to(device).narrow(-1, 0, length);
}

/**
 * Holds what `compute` gives on the GPU to what it gives on the CPU.
 * @type {(label: string, tolerance: number, compute: (device: torch.Device) => torch.Tensor[]) => Promise<void>}
 */
async function agrees(label, tolerance, compute) {
  const seeded = (/** @type {torch.Device} */ device) => {
    torch.manualSeed(1);
    return torch.cat(compute(device).map((result) => result.detach().float().flatten()));
  };
  const expected = seeded("cpu");
  const error = await (await seeded("gpu").cpu()).sub(expected).abs().amax().div(expected.abs().amax()).item();
  ok(error <= tolerance, `${label} is off by ${error}`);
}

/** @type {[kernel: string, alignment: number, sizes: [number, number, number, number]][]} */
const PRODUCTS = [
  ["thin", 1, [3, 2, 37, 5]],
  ["thin quads", 4, [1, 1, 772, 131]],
  ["tiles", 1, [2, 67, 131, 65]],
  ["quad tiles of 64", 4, [2, 67, 131, 65]],
  ["quad tiles of 64, split", 4, [2, 33, 2101, 35]],
  ["quad tiles of 128", 4, [128, 67, 9, 69]],
];

for (const [kernel, alignment, [batches, m, k, n]] of PRODUCTS) {
  /** @type {(dtype: torch.DType, transposed: boolean, tolerance: number) => Promise<void>} */
  const check = (dtype, transposed, tolerance) =>
    agrees(`${dtype}${transposed ? ", transposed" : ""}`, tolerance, (device) => {
      /** @type {(rows: number, columns: number) => torch.Tensor} */
      const factor = (rows, columns) =>
        transposed
          ? poisoned([batches, columns, rows], alignment, dtype, device).transpose(1, 2)
          : poisoned([batches, rows, columns], alignment, dtype, device);
      return [factor(m, k).matmul(factor(k, n))];
    });
  testOnGpu(`a product by ${kernel}`, async () => {
    await check("float32", false, 1e-5);
    await check("float32", true, 1e-5);
    if (!kernel.includes("128")) await check("float16", true, 1e-3);
  });
}

/** @typedef {"future" | "some"} Hidden */
/** @type {[kernel: string, queries: number, keys: number, width: number, hides: Hidden, backward: boolean][]} */
const ATTENTIONS = [
  ["one query", 1, 301, 70, "some", false],
  ["one query, with its keys in parts", 1, 1301, 70, "some", false],
  ["tiles under a mask", 67, 131, 70, "some", false],
  ["causal tiles, and their gradients", 131, 77, 19, "future", true],
];

for (const [kernel, queries, keys, width, hides, backward] of ATTENTIONS) {
  /** @param {torch.Device} device */
  const attend = (device) => {
    /** @type {(heads: number, rows: number) => torch.Tensor} */
    const factor = (heads, rows) => poisoned([1, heads, rows, width], 1, "float32", device).requiresGrad_(backward);
    const [query, key, value] = [factor(2, queries), factor(1, keys), factor(1, keys)];
    const hidden =
      hides === "future" ? { isCausal: true } : { attnMask: torch.rand([queries, keys]).gt(0.3).to(device) };
    const output = F.scaledDotProductAttention(query, key, value, { enableGqa: true, ...hidden });
    if (backward) output.square().sum().backward();
    return [output, ...[query, key, value].flatMap(({ grad }) => (grad ? [grad] : []))];
  };
  testOnGpu(`attention by ${kernel}`, () => agrees("it", 1e-4, attend));
}

test("attention's output lies as its query does, where PyTorch's does", (on) => {
  const heads = (/** @type {number} */ count) => torch.randn([2, 5, count, 4], on).transpose(1, 2);
  for (const shared of [6, 2]) {
    const output = F.scaledDotProductAttention(heads(6), heads(shared), heads(shared), { enableGqa: true });
    equal(output.stride(), [120, 4, 24, 1]);
  }
  const unbatched = heads(6).get(0);
  ok(F.scaledDotProductAttention(unbatched, unbatched, unbatched).isContiguous());
});
