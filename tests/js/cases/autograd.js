// Autograd as JavaScript reaches it: the graph, the two passes, modes, and callbacks.

import * as torch from "cresset";
import { equal, fails, holds, ok, test, thrownBy } from "../harness.js";

const F = torch.nn.functional;
const { grad, gradcheck } = torch.autograd;
const { checkpoint } = torch.utils.checkpoint;

/** @typedef {torch.autograd.FunctionContext} Context */

/**
 * @param {torch.TensorData} data
 * @param {{ device: torch.Device }} on
 */
const leaf = (data, on) => torch.tensor(data, { requiresGrad: true, ...on });

test("an op records its node, an in-place op replaces it, and noGrad records none", (on) => {
  const a = leaf([1, 2], on);
  const y = a.mul(2);
  equal([a.gradFn, a.isLeaf, y.gradFn?.name, y.isLeaf], [null, true, "MulBackward0", false]);
  equal(y.add_(1).gradFn?.name, "AddBackward0");
  const unrecorded = torch.noGrad(() => a.mul(2));
  equal([unrecorded.gradFn, unrecorded.requiresGrad], [null, false]);
});

test("the graph can be walked, and a node is the same object however it is reached", (on) => {
  const [w, b] = [leaf([[1, 2]], on), leaf([3], on)];
  const linear = F.linear(torch.ones([4, 2], on), w, b);
  const names = [];
  for (let node = linear.sum().gradFn; node; node = node.nextFunctions[0]?.[0] ?? null) names.push(node.name);
  equal(names, ["SumBackward0", "AddmmBackward0", "AccumulateGrad"]);
  ok(linear.exp().gradFn?.nextFunctions[0]?.[0] === linear.gradFn);
  equal(linear.gradFn?.nextFunctions[1], [null, 0]);
});

test("backward accumulates, takes a gradient, and frees the graph unless told not to", async (on) => {
  const x = leaf([1, 2], on);
  const y = x.mul(x);
  y.backward(torch.tensor([1, 10], on), { retainGraph: true });
  await holds(x.grad, [2, 40]);
  torch.autograd.backward([y.sum()]);
  await holds(x.grad, [4, 44]);
  await fails("autograd", /freed/, () => y.sum().backward());
  await fails("autograd", /^backward: /, () => x.exp().backward());
  // @ts-expect-error: snake_case
  await fails("value", /nearest is retainGraph/, () => x.sum().backward({ retain_graph: true }));
});

test("backward may be limited to some inputs", async (on) => {
  const [a, b] = [leaf(2, on), leaf(3, on)];
  a.mul(b).backward({ inputs: [a] });
  await holds(a.grad, 3);
  equal(b.grad, null);
});

test("grad gives first and second gradients, and leaves each grad alone", async (on) => {
  const [x, unused] = [leaf(3, on), leaf([1], on)];
  const slopes = grad(x.mul(x).mul(x), x, { createGraph: true });
  await holds(slopes[0], 27);
  await holds(grad(slopes, [x])[0], 18);
  equal([x.grad, grad(x.neg(), [x, unused], { allowUnused: true })[1]], [null, null]);
  await holds(grad(x.neg(), [x, unused], { materializeGrads: true })[1], [0]);
  await fails("autograd", /^grad: .*allowUnused/, () => grad(x.neg(), unused));
});

test("grad, data and base are properties", async (on) => {
  const x = leaf([1, 2], on);
  const given = torch.ones([2], on);
  x.grad = given;
  ok(x.grad === given);
  await fails("shape", /\[3\]/, () => (x.grad = torch.ones([3], on)));
  x.data.mul_(2);
  equal([x.version, x.data.requiresGrad, x.base], [0, false, null]);
  await holds(x.get("1:").base, [2, 4]);
  x.data = torch.zeros([2], on);
  await holds(x, [0, 0]);
  await fails("autograd", /leaf/, () => x.add_(1));
  await fails("autograd", /leaf/, () => (x.exp().requiresGrad = false));
});

test("modes nest, end when their function does, and take no async function", async (on) => {
  const x = leaf(1, on);
  const records = () => [torch.isGradEnabled(), x.neg().requiresGrad];
  equal(
    torch.noGrad(() => [records(), torch.enableGrad(records), records()]),
    [
      [false, false],
      [true, true],
      [false, false],
    ],
  );
  equal(
    [torch.setGradEnabled(false, records), torch.inferenceMode(records)],
    [
      [false, false],
      [false, false],
    ],
  );
  await fails("shape", /^view: /, () => torch.noGrad(() => x.view(2)));
  await fails("value", /^noGrad: .*async/, () => torch.noGrad(async () => x.item()));
  equal([await torch.noGrad(() => x.item()), records()], [1, [true, true]]);
});

test("an op that waits keeps the mode of its call, and a view stays a view", async (on) => {
  const x = leaf([1, 2, 3], on);
  const one = torch.tensor(1n, on);
  equal((await torch.noGrad(() => x.getAsync(x.gt(1)))).requiresGrad, false);
  (await x.getAsync(x.gt(1))).sum().backward();
  await holds(x.grad, [0, 1, 1]);
  const plain = x.detach();
  (await plain.narrowAsync(0, one, 1)).zero_();
  await holds(plain, [1, 0, 3]);
});

test("autocast lowers products while its function runs", (on) => {
  const x = torch.ones([2, 2], on);
  const dtype = () => x.matmul(x).dtype;
  equal(
    [...torch.autocast("bfloat16", () => [dtype(), torch.autocast(null, dtype)]), dtype()],
    ["bfloat16", "float32", "float32"],
  );
});

test("a hook sees or replaces a gradient until it is removed, and retainGrad keeps one", async (on) => {
  const x = leaf([1], on);
  const y = x.mul(2);
  /** @type {torch.Tensor[]} */
  const seen = [];
  y.retainGrad();
  x.registerHook((gradient) => seen.push(gradient));
  const hook = y.registerHook((gradient) => gradient.mul(10));
  y.sum().backward({ retainGraph: true });
  hook.remove();
  hook.remove();
  y.sum().backward();
  await holds(torch.cat(seen.slice(1)), [2]);
  await holds(x.grad, [22]);
  await holds(y.grad, [11]);
});

class Scale extends torch.autograd.Function {
  /**
   * @param {Context & { offset: torch.Tensor }} ctx
   * @param {number} power
   * @param {torch.Tensor} x
   * @param {torch.Tensor} factor
   */
  static forward(ctx, power, x, factor) {
    ok(!torch.isGradEnabled());
    equal(ctx.needsInputGrad, [false, x.requiresGrad, factor.requiresGrad]);
    ctx.saveForBackward(factor);
    ctx.offset = torch.full([], power, { device: x.device });
    return x.mul(factor);
  }

  /**
   * @param {Context & { offset: torch.Tensor }} ctx
   * @param {torch.Tensor} gradient
   */
  static backward(ctx, gradient) {
    const [factor] = /** @type {[torch.Tensor]} */ (ctx.savedTensors);
    return [null, gradient.mul(factor).add(ctx.offset), null];
  }
}

test("a custom function has its own backward, whose values outlive a scope", async (on) => {
  const x = leaf([1, 2], on);
  const y = torch.scope(() => Scale.apply(100, x, torch.tensor([3, 4], on)));
  equal(y.gradFn?.name, "ScaleBackward");
  await holds(y, [3, 8]);
  y.sum().backward();
  await holds(x.grad, [103, 104]);
});

test("a custom function's saved tensors are checked for writes", async (on) => {
  const factor = torch.tensor([3], on);
  const y = Scale.apply(0, leaf([1], on), factor);
  factor.add_(1);
  await fails("autograd", /in.place/, () => y.backward());
});

test("a custom function may have several outputs, some without gradients, and be differentiated twice", async (on) => {
  class Exp extends torch.autograd.Function {
    static forward(/** @type {Context} */ ctx, /** @type {torch.Tensor} */ x) {
      const [result, flipped] = [x.exp(), x.neg()];
      ctx.saveForBackward(result);
      ctx.markNonDifferentiable(flipped);
      return /** @type {const} */ ([result, flipped]);
    }

    static backward(/** @type {Context} */ ctx, /** @type {torch.Tensor} */ gradient) {
      return gradient.mul(/** @type {torch.Tensor} */ (ctx.savedTensors[0]));
    }
  }
  const x = leaf(1, on);
  const [result, flipped] = Exp.apply(x);
  equal([result.requiresGrad, flipped.requiresGrad], [true, false]);
  await holds(grad(grad(result, x, { createGraph: true }), x)[0], Math.E, 1e-6);
});

test("an exception in a callback reaches the caller as it is, and leaves no state behind", async (on) => {
  const mine = new RangeError("mine");
  const raise = () => {
    throw mine;
  };
  class BadForward extends torch.autograd.Function {
    static forward = (/** @type {Context} */ _, /** @type {torch.Tensor} */ input) => input.add(raise());
  }
  class BadBackward extends torch.autograd.Function {
    static forward = (/** @type {Context} */ _, /** @type {torch.Tensor} */ input) => input.neg();
    static backward = raise;
  }
  const x = leaf(1, on);
  const hooked = x.neg();
  hooked.registerHook(raise);
  const actions = [
    () => BadForward.apply(x),
    () => BadBackward.apply(x).backward(),
    () => hooked.backward(),
    () => checkpoint((input) => input.add(raise()), x),
    () => torch.autocast("float16", raise),
  ];
  for (const action of actions) {
    ok((await thrownBy(action)) === mine);
    equal([torch.isGradEnabled(), torch.isAutocastEnabled(), x.grad], [true, false, null]);
    await fails("shape", /^view: /, () => x.view(2));
    await holds(grad(x.mul(2), x)[0], 2);
  }
});

test("checkpoint gives the same gradients, with the same random numbers, and holds less memory", async (on) => {
  const [x, w] = [torch.ones([4096], { requiresGrad: true, ...on }), leaf(2, on)];
  const block = (/** @type {torch.Tensor} */ input, /** @type {number} */ shift) =>
    input
      .mul(torch.rand([4096], on))
      .add(shift)
      .sin()
      .mul(w)
      .tanh()
      .sum();
  const run = (/** @type {() => torch.Tensor} */ forward) => {
    torch.manualSeed(1);
    const before = torch.memoryStats(on.device).allocatedBytes;
    const loss = torch.scope(forward);
    const held = torch.memoryStats(on.device).allocatedBytes - before;
    x.grad = w.grad = null;
    loss.backward();
    return { held, gradients: Promise.all([x, w].map(async (input) => input.grad?.tolist())) };
  };
  const [plain, saving] = [run(() => block(x, 1)), run(() => checkpoint(block, x, 1, { useReentrant: false }))];
  equal(await saving.gradients, await plain.gradients);
  ok(saving.held < plain.held / 4, `${saving.held} bytes were held, against ${plain.held}`);
});

test(
  "gradcheck passes a right derivative and refuses a wrong one",
  async () => {
    const [x, factor] = [
      torch.tensor([1, 2], { dtype: "float64", requiresGrad: true }),
      torch.tensor([3, 4], { dtype: "float64" }),
    ];
    equal(gradcheck(Scale.apply.bind(Scale), [0, x, factor]), true);
    const wrong = (/** @type {torch.Tensor} */ input) => Scale.apply(1, input, factor);
    equal(gradcheck(wrong, x, { raiseException: false }), false);
    await fails("autograd", /^gradcheck: /, () => gradcheck(wrong, [x]));
  },
  { only: "cpu" },
);

test(
  "anomaly mode names the op that made a NaN",
  async () => {
    const x = torch.tensor([0], { requiresGrad: true });
    const step = () => x.sqrt().mul(0).sum().backward();
    await fails("autograd", /SqrtBackward0/, () => torch.autograd.detectAnomaly(step));
    step();
    await holds(x.grad, [NaN]);
  },
  { only: "cpu" },
);
