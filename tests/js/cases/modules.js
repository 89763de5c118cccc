// Holds the built-in modules, and how their parameters start out, to PyTorch's answers in `tests/training`.

import * as torch from "cresset";
import { equal, fails, holds, ok, test } from "../harness.js";
import { answers, argumentsOf, built, checkAll, close, construct, match, numbersIn } from "../training/answers.js";

/** @import { Call, Described } from "../training/answers.js" */
/** @typedef {{ state: Record<string, Described>, outputs: Described[] }} Pass */
/** @typedef {Pass & { name: string, made: Call, called: Call, grads: Described[], evaluated?: Pass }} Case */

const { nn } = torch;
const cases = /** @type {Case[]} */ (await answers("modules"));

/** @param {{ name: string, made: Call }} testCase */
const moduleFor = ({ name, made }) => /** @type {torch.nn.Module} */ (construct(nn, name, argumentsOf(made, "cpu")));
/** @param {unknown} output */
const tensorsIn = (output) => [output].flat(2).filter(torch.isTensor);

test("each module has PyTorch's keys, outputs, gradients and running statistics", ({ device }) =>
  checkAll(cases, async (testCase) => {
    const { state, outputs, grads, evaluated } = testCase;
    const module = moduleFor(testCase).to(device);
    equal(Object.keys(module.stateDict()), Object.keys(state));
    module.loadStateDict(/** @type {object} */ (built(state, device)));

    /** @type {Map<string, torch.Tensor>} */
    const inputs = new Map();
    const args = argumentsOf(testCase.called, device, inputs);
    const first = [...inputs.values()].slice(0, 1).filter(torch.isFloatingPoint);
    const sources = [...first.map((input) => input.requiresGrad_()), ...module.parameters()];
    const results = tensorsIn(module.forward(...args));
    await match(results, outputs);
    const losses = results.filter((result) => result.requiresGrad).map((result) => result.sin().sum());
    await match(torch.autograd.grad(torch.stack(losses).sum(), sources), grads);

    if (!evaluated) return;
    module.forward(...args);
    await match(Object.values(module.stateDict()), Object.values(evaluated.state));
    await match(tensorsIn(module.eval().forward(...args)), evaluated.outputs);
  }));

test(
  "every built-in module has such a case",
  () => {
    const covered = new Set(
      cases.flatMap((testCase) => moduleFor(testCase).modules()).map((module) => module.constructor),
    );
    const isModule = (/** @type {unknown} */ type) => typeof type === "function" && type.prototype instanceof nn.Module;
    const missing = Object.entries(nn).filter(
      ([, type]) => isModule(type) && !covered.has(/** @type {never} */ (type)),
    );
    equal(
      missing.map(([name]) => name),
      ["ModuleDict", "ParameterDict", "ParameterList", "Sequential"],
    );
  },
  { only: "cpu" },
);

test(
  "parameters start out distributed as PyTorch's do",
  async () => {
    torch.manualSeed(1);
    const initial = /** @type {{ name: string, made: Call, moments: Record<string, number[]> }[]} */ (
      await answers("initial")
    );
    await checkAll(initial, async (testCase) => {
      for (const [key, tensor] of Object.entries(moduleFor(testCase).stateDict())) {
        const [values, expected = []] = [tensor.flatten().get(":3000").float(), testCase.moments[key]];
        const actual = await numbersIn(values.mean(), values.square().mean().sqrt(), values.abs().quantile(0.95));
        const unit = Math.max(...expected) || 1;
        close(
          actual.map((moment) => moment / unit),
          expected.map((moment) => moment / unit),
          0.1,
        );
      }
    });
  },
  { only: "cpu" },
);

test("the initialisers fill in place, with the spread that their names say", async (on) => {
  torch.manualSeed(2);
  const weight = torch.empty([50, 20, 4], { requiresGrad: true, ...on });
  const { init } = nn;
  /** @type {[() => torch.Tensor, number, number][]} Each with its deviation and its bound. */
  const spreads = [
    [() => init.uniform_(weight, -3, 3), Math.sqrt(3), 3],
    [() => init.normal_(weight, { std: 0.5 }), 0.5, Infinity],
    [() => init.truncNormal_(weight, 0, 1, -1, 1), 0.5396, 1],
    [() => init.xavierUniform_(weight, 2), 2 * Math.sqrt(2 / 280), 2 * Math.sqrt(6 / 280)],
    [() => init.xavierNormal_(weight), Math.sqrt(2 / 280), Infinity],
    [() => init.kaimingUniform_(weight, Math.sqrt(5)), Math.sqrt(1 / 240), Math.sqrt(1 / 80)],
    [() => init.kaimingNormal_(weight, { mode: "fan_out", nonlinearity: "tanh" }), 5 / 3 / Math.sqrt(200), Infinity],
  ];
  for (const [fill, deviation, bound] of spreads) {
    ok(fill() === weight && weight.isLeaf);
    await holds(weight.square().mean().sqrt().div(deviation), 1, 0.02);
    ok((await weight.abs().max().item()) <= Math.fround(bound));
  }
  await holds(init.constant_(torch.empty([2], on), 0.5), [0.5, 0.5]);
  await holds(init.eye_(torch.empty([2, 3], on)), [
    [1, 0, 0],
    [0, 1, 0],
  ]);
  await holds(init.dirac_(torch.empty([2, 1, 3], on), 2), [[[0, 1, 0]], [[0, 1, 0]]]);
  await holds(
    init
      .sparse_(torch.empty([10, 2], on), 0.25)
      .eq(0)
      .sum(0),
    [3, 3],
  );
  const tall = init.orthogonal_(torch.empty([7, 2], on), 3);
  await holds(
    tall.t().matmul(tall),
    [
      [9, 0],
      [0, 9],
    ],
    1e-5,
  );
  await fails("shape", /^xavierUniform_: .* at least 2 dimensions/, () => init.xavierUniform_(torch.empty([3])));
});

test(
  "in float64, a truncated normal distribution reaches far into the tail",
  async () => {
    torch.manualSeed(2);
    await holds(nn.init.truncNormal_(torch.empty([4000], { dtype: "float64" }), 0, 1, 6, 7).mean(), 6.157, 2e-3);
  },
  { only: "cpu" },
);

test("dropout drops in training only, and the causal mask hides the future", async (on) => {
  torch.manualSeed(3);
  const [dropout, ones] = [new nn.Dropout(0.25), torch.ones([4000], on)];
  await holds(dropout.forward(ones).eq(0).float().mean(), 0.25, 0.03);
  await holds(dropout.eval().forward(ones).sum(), 4000);
  await holds(nn.Transformer.generateSquareSubsequentMask(2, on), [
    [0, -Infinity],
    [0, 0],
  ]);
});

test("a pretrained embedding is frozen, and a stack's layers are separate copies", async (on) => {
  const embedding = nn.Embedding.fromPretrained(torch.tensor([[1], [2]], on));
  await holds(embedding.forward(torch.tensor([1n], on)), [[2]]);
  equal(embedding.weight.requiresGrad, false);
  const layer = new nn.TransformerEncoderLayer(2, 1, 2, { activation: new nn.PReLU(), ...on });
  const { layers } = new nn.TransformerEncoder(layer, 2);
  nn.init.zeros_(layers.at(0).linear1.weight);
  ok(await layers.at(1).linear1.weight.equal(layer.linear1.weight));
  equal(layers.parameters().length, 2 * 13);
});

test(
  "a module's bad argument is an error that names it",
  async () => {
    await fails(
      "value",
      /^Conv2d: .*kernel_size; the nearest is kernelSize/,
      // @ts-expect-error -- it is misspelt
      () => new nn.Conv2d(1, 1, { kernel_size: 3 }),
    );
    // @ts-expect-error -- a number is neither a flag nor keywords
    await fails("value", /^Linear: bias must be a boolean, not 5/, () => new nn.Linear(2, 3, 5));
    // @ts-expect-error -- it is missing
    await fails("value", /^Linear: the argument outFeatures is missing/, () => new nn.Linear(3));
    // @ts-expect-error -- there is no such reduction
    await fails("value", /^MSELoss: reduction must be one of/, () => new nn.MSELoss({ reduction: "max" }));
    await fails("value", /^LSTM.forward: hx must be/, () =>
      // @ts-expect-error -- the state of an LSTM is a pair
      new nn.LSTM(1, 1).forward(torch.ones([1, 1]), torch.ones([1, 1])),
    );
    await fails("value", /^Linear: inFeatures must be a whole number, not 2.5/, () => new nn.Linear(2.5, 1));
    await fails("value", /^Conv1d: 2 groups must divide/, () => new nn.Conv1d(3, 4, 1, { groups: 2 }));
    await fails("value", /^MultiheadAttention: 2 heads/, () => new nn.MultiheadAttention(3, 2));
    await fails("shape", /^BatchNorm2d: .* \[2, 3\]/, () => new nn.BatchNorm2d(3).forward(torch.ones([2, 3])));
    await fails("shape", /^GRU: .* 2 or 3 dimensions/, () => new nn.GRU(1, 1).forward(torch.ones([1])));
  },
  { only: "cpu" },
);
