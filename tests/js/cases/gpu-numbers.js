// What WGSL leaves open: overflow, NaN, rounding, far arguments and wide integers. JavaScript's doubles and BigInts
// give the right answers. A browser compiles shaders its own way, so the native tests do not settle these.

import * as torch from "cresset";
import { equal, holds, ok, test } from "../harness.js";

const F = torch.nn.functional;
const HALVES = /** @type {const} */ (["float16", "bfloat16"]);

/** @typedef {[name: string, op: (x: torch.Tensor) => torch.Tensor, truth: (x: number) => number]} Unary */

/**
 * @template T
 * @param {number} count
 * @param {(i: number) => T} make
 */
const list = (count, make) => Array.from({ length: count }, (_, i) => make(i));

/**
 * `count` sizes from `least` to `most` in equal ratios, with both signs.
 * @param {number} least
 * @param {number} most
 */
const sweep = (least, most, count = 400) =>
  list(count, (i) => Math.fround(least * (most / least) ** (i / (count - 1)))).flatMap((size) => [size, -size]);

/**
 * Every ordered pair.
 * @template T
 * @param {T[]} values
 * @returns {[T, T][]}
 */
const pairs = (values) => values.flatMap((a) => values.map((b) => /** @type {[T, T]} */ ([a, b])));

/**
 * Holds each function to within `1e-5 × (floor + |truth|)`.
 * @param {Unary[]} functions
 * @param {number[]} values
 * @param {{ device: torch.Device }} on
 */
async function holdFunctions(functions, values, on, floor = 0) {
  for (const [name, op, truth] of functions) {
    const results = await op(torch.tensor(values, on)).toTypedArray();
    for (const [at, x] of values.entries()) {
      const [actual, expected] = [Number(results[at]), Math.fround(truth(x))];
      const isClose = Math.abs(actual - expected) <= 1e-5 * (floor + Math.abs(expected)) && Number.isFinite(expected);
      ok(isClose || Object.is(actual, expected), `${name}(${x}) is ${actual}, not ${expected}`);
    }
  }
}

/** @param {number} x */
const sigmoid = (x) => 1 / (1 + Math.exp(-x));
/** @param {number} x */
const softplus = (x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x)));

test("functions that level off do so for every large argument", async (on) => {
  /** @param {number} x */
  const gelu = (x) => x * sigmoid(Math.sqrt(8 / Math.PI) * (x + 0.044715 * x ** 3));
  /** @type {Unary[]} */
  const functions = [
    ["tanh", (x) => x.tanh(), Math.tanh],
    ["sigmoid", (x) => x.sigmoid(), sigmoid],
    ["erf", (x) => x.erf(), Math.sign],
    ["softplus", (x) => F.softplus(x), softplus],
    ["logsigmoid", (x) => F.logsigmoid(x), (x) => -softplus(-x)],
    ["silu", (x) => F.silu(x), (x) => x * sigmoid(x)],
    ["mish", (x) => F.mish(x), (x) => x * Math.tanh(softplus(x))],
    ["gelu", (x) => F.gelu(x), (x) => Math.max(x, 0)],
    ["tanh gelu", (x) => F.gelu(x, { approximate: "tanh" }), gelu],
    ["cosh", (x) => x.cosh(), Math.cosh],
    ["asinh", (x) => x.asinh(), Math.asinh],
  ];
  await holdFunctions(functions, [...sweep(6, 200), ...sweep(200, 1e38)], on, 1);
});

test("functions that start as x keep their digits near 0", async (on) => {
  const names = /** @type {const} */ ([
    "expm1",
    "log1p",
    "sin",
    "tan",
    "asin",
    "atan",
    "sinh",
    "tanh",
    "asinh",
    "atanh",
  ]);
  const functions = names.map((name) => /** @type {Unary} */ ([name, (x) => x[name](), (x) => Math[name](x)]));
  functions.push(["erf", (x) => x.erf(), (x) => (2 / Math.sqrt(Math.PI)) * (x - x ** 3 / 3)]);
  await holdFunctions(functions, sweep(1e-35, 0.02), on);
});

test("circular functions are right far from 0", async (on) => {
  const names = /** @type {const} */ (["sin", "cos", "tan"]);
  const functions = names.map((name) => /** @type {Unary} */ ([name, (x) => x[name](), (x) => Math[name](x)]));
  const nearRoots = list(300, (i) => Math.fround((Math.PI / 2) * 7 ** (i / 30)));
  await holdFunctions(functions, [...sweep(3, 1e38), ...nearRoots], on);
});

test("a quotient is correctly rounded, so a whole one is whole", async (on) => {
  const column = torch
    .tensor(
      list(300, (i) => i + 1),
      on,
    )
    .unsqueeze(1);
  await holds(
    column.div(column.T),
    list(300, (i) => list(300, (j) => Math.fround((i + 1) / (j + 1)))),
  );
  await holds(
    column.mul(column.T).div(column.T),
    list(300, (i) => list(300, () => i + 1)),
  );
});

test("powers of negative, zero and special bases are C's", async (on) => {
  const cases = pairs([-1000, -3, -2, -1, 0, 1, 2, 3, Infinity, -Infinity, NaN]);
  cases.push([-4, 1.5], [-4, -0.5], [9, 0.5], [-0, -1], [-0, 3]);
  // JavaScript differs from C only in these.
  const truths = cases.map(([a, b]) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : Math.fround(a ** b)));
  const powers = torch
    .tensor(
      cases.map(([a]) => a),
      on,
    )
    .pow(
      torch.tensor(
        cases.map(([, b]) => b),
        on,
      ),
    );
  await holds(
    powers.nanToNum(7, 8, 9),
    truths.map((x) => (Number.isFinite(x) ? x : x > 0 ? 8 : x < 0 ? 9 : 7)),
    1e-6,
  );
  await holds(
    torch.arange(-2000, 2000, on).float().pow(2),
    list(4000, (i) => (i - 2000) ** 2),
  );
});

test("NaN comes through every comparison, extreme, sum and sort, wherever it lies", async (on) => {
  for (const dtype of /** @type {const} */ (["float32", ...HALVES])) {
    const x = torch.tensor([NaN, -1, 1], { dtype, ...on });
    const zero = torch.zerosLike(x);
    const kept = [x.relu(), x.clamp(0, 2), x.maximum(zero), zero.minimum(x), x.mul(0), x.abs(), x.floor(), x.ne(x)];
    for (const result of kept) await holds(result.dtype === "bool" ? result : result.isnan(), [true, false, false]);
    await holds(torch.stack([x.eq(x), x.lt(2), x.ge(-2), x.isfinite()]).any(0), [false, true, true]);
    await holds(
      torch
        .cat([zero.mul(Infinity), zero.div(0), zero.add(Infinity).sub(Infinity)])
        .isnan()
        .all(),
      true,
    );
  }
  for (const length of [3, 300, 20_000]) {
    const places = [0, length >> 1, length - 1];
    const rows = torch.tensor(
      places.map((place) => list(length, (i) => (i === place ? NaN : i % 7))),
      on,
    );
    await holds(
      torch
        .stack([rows.amax(1), rows.amin(1), rows.sum(1), rows.cumsum(1).get(":", -1)])
        .isnan()
        .all(),
      true,
    );
    await holds(torch.stack([rows.argmax(1), rows.argmin(1), rows.argsort(1).get(":", -1)]), [places, places, places]);
  }
});

test("minus infinity weighs nothing, and a row of nothing else is as in PyTorch", async (on) => {
  for (const length of [2, 300, 5000]) {
    const rows = torch.full([2, length], -Infinity, on);
    rows.set([0, -1], 1e4);
    await holds(
      rows.softmax(1).get(0),
      list(length, (i) => Number(i === length - 1)),
    );
    await holds(rows.logSoftmax(1).get(0, "-2:"), [-Infinity, 0]);
    await holds(rows.softmax(1).get(1).isnan().all(), true);
    await holds(rows.logsumexp(1), [1e4, -Infinity]);

    const [queries, keys] = [torch.ones([1, 1, 2, 4], on), torch.ones([1, 1, length, 4], on)];
    for (const mask of [rows, rows.isfinite()]) {
      await holds(F.scaledDotProductAttention(queries, keys, keys, mask).flatten(), [1, 1, 1, 1, 0, 0, 0, 0], 1e-6);
    }
  }
});

test("16-bit floats are accumulated in float32", async (on) => {
  for (const dtype of HALVES) {
    const ones = torch.ones([8192], { dtype, ...on });
    const first = torch.zeros([8192], { dtype: "int64", ...on });
    const totals = [
      ones.sum(),
      ones.cumsum(0).get(-1),
      ones.dot(ones),
      F.conv1d(ones.view(1, 1, -1), ones.view(1, 1, -1)),
      ones.newZeros([1]).indexAdd(0, first, ones),
      ones.mul(8192).mean(),
      ones.softmax(0).get(0).reciprocal(),
    ];
    for (const total of totals) await holds(total.reshape([]), 8192);
    // The squares are past the range of float16.
    const large = torch.tensor([[512, -512]], { dtype, ...on });
    for (const unit of [F.layerNorm(large, [2]), F.rmsNorm(large, [2])]) await holds(unit, [[1, -1]], 1e-2);
  }
});

test("16-bit floats round to the nearest, and ties to even", async (on) => {
  for (const [dtype, start] of /** @type {const} */ ([
    ["float16", 2048],
    ["bfloat16", 256],
  ])) {
    // From `start` to twice that, the format holds the even numbers.
    const values = list(8 * start, (i) => start + i / 8);
    const nearest = values.map((x) => (x % 4 === 1 ? x - 1 : 2 * Math.round(x / 2)));
    await holds(torch.tensor(values, on).to(dtype), nearest);
    await holds(
      torch.tensor(values, on).neg().to(dtype),
      nearest.map((x) => -x),
    );
  }
  await holds(torch.tensor([65519, 65520, 2 ** -25, 3 * 2 ** -25], on).half(), [65504, Infinity, 0, 2 ** -23]);
});

test("a variance keeps its digits far from 0", async (on) => {
  for (const length of [100, 5000]) {
    const x = torch.tensor(
      list(length, (i) => 100_000 + (i % 2 ? 3 : -3)),
      on,
    );
    await holds(x.var({ correction: 0 }), 9, 1e-5);
    await holds(F.layerNorm(x, [length]).get(":2"), [-1, 1], 1e-5);
  }
});

test("integer arithmetic is exact in every bit, with Python's signs", async (on) => {
  /** @type {(a: bigint, b: bigint) => bigint} */
  const modulo = (a, b) => ((a % b) + b) % b;
  /** @type {[(a: torch.Tensor, b: torch.Tensor) => torch.Tensor, (a: bigint, b: bigint) => bigint][]} */
  const operations = [
    [(a, b) => a.add(b), (a, b) => a + b],
    [(a, b) => a.sub(b), (a, b) => a - b],
    [(a, b) => a.mul(b), (a, b) => a * b],
    [(a, b) => a.fmod(b), (a, b) => a % b],
    [(a, b) => a.remainder(b), modulo],
    [(a, b) => a.floorDivide(b), (a, b) => (a - modulo(a, b)) / b],
    [(a, b) => a.div(b, { roundingMode: "trunc" }), (a, b) => a / b],
    [(a, b) => torch.stack([a, b]).cumsum(0, { dtype: a.dtype }).get(1), (a, b) => a + b],
    [(a, b) => torch.stack([a, b]).argmax(0), (a, b) => BigInt(b > a)],
  ];
  for (const [dtype, bits] of /** @type {const} */ ([
    ["int32", 32],
    ["int64", 64],
  ])) {
    const sizes = [1n, 3n, 7n, 2n ** 24n + 1n, 2n ** 31n - 1n, 2n ** 32n + 5n, 2n ** 53n + 1n, 2n ** 63n - 1n];
    const cases = pairs(sizes.filter((size) => size < 2n ** BigInt(bits - 1)).flatMap((size) => [size, -size]));
    const [left, right] = [cases.map(([a]) => a), cases.map(([, b]) => b)];
    for (const [op, truth] of operations) {
      const result = op(torch.tensor(left, { dtype, ...on }), torch.tensor(right, { dtype, ...on }));
      equal(
        await result.long().toTypedArray(),
        BigInt64Array.from(cases, ([a, b]) => BigInt.asIntN(bits, truth(a, b))),
      );
    }
  }
});
