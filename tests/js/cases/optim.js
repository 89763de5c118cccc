// Optimisers, schedules, clipping and loss scaling, against PyTorch's answers in `tests/training`.

import * as torch from "cresset";
import { equal, fails, holds, ok, test, testOnGpu } from "../harness.js";
import { answers, checkAll, close, construct, located, spelt } from "../training/answers.js";
import { Problem, Run } from "../training/problem.js";

/** @typedef {{ name: string, options: Record<string, unknown> }} Made */
/** @typedef {{ max_norm: number, norm_type: number | "inf" } | { clip_value: number }} Clip */
/** @typedef {{ values: number[], norms: number[], scales: number[] }} Outcome */
/** @typedef {Made & Outcome & { clip: Clip | null, overflows: number[] | null }} Trained */

const { optim, nn } = torch;

test("optimisers, clipping and loss scaling follow PyTorch", async ({ device }) =>
  checkAll(
    /** @type {Trained[]} */ (await answers("optimizers")),
    async ({ name, options, clip, overflows, ...expected }) => {
      const problem = new Problem(device, name, spelt(options));
      const scaler = new torch.amp.GradScaler(device, { growthInterval: 2, enabled: overflows !== null });
      const norms = [];
      for (const [step, scale] of expected.scales.entries()) {
        problem.optimizer.zeroGrad();
        scaler.scale(problem.forward().mul(overflows?.includes(step) ? Infinity : 1)).backward();
        if (clip) scaler.unscale_(problem.optimizer);
        if (clip && "clip_value" in clip) nn.utils.clipGradValue_(problem.parameters(), clip.clip_value);
        else if (clip)
          norms.push(await nn.utils.clipGradNorm_(problem.parameters(), clip.max_norm, clip.norm_type).item());
        scaler.step(problem.optimizer);
        scaler.update();
        await holds(scaler.getScale(), scale);
      }
      close(norms.filter(Number.isFinite), expected.norms, 1e-5);
      close(await problem.values(), expected.values, 1e-5);
    },
  ));

test(
  "schedules follow PyTorch",
  async () =>
    checkAll(
      /** @type {(Made & { optimizer: string, epochs: number[][] })[]} */ (await answers("schedules")),
      (testCase) => {
        const { optimizer } = new Problem("cpu", testCase.optimizer);
        const made = construct(optim.lrScheduler, testCase.name, [optimizer, spelt(testCase.options)]);
        ok(made instanceof optim.lrScheduler.LRScheduler);
        for (const expected of testCase.epochs) {
          const momenta = optimizer.paramGroups.map((group) =>
            "momentum" in group ? Number(group.momentum) : group.betas[0],
          );
          close([...made.getLastLr(), ...momenta], expected, 1e-12);
          made.step();
        }
      },
    ),
  { only: "cpu" },
);

test(
  "a lambda scales each group's first rate, and a schedule can resume by its epoch",
  async () => {
    const { optimizer } = new Problem("cpu");
    const { LambdaLR, OneCycleLR } = optim.lrScheduler;
    await fails("value", /^LambdaLR: to resume/, () => new LambdaLR(optimizer, (epoch) => epoch, 3));
    const scheduler = new LambdaLR(optimizer, [(epoch) => epoch, (epoch) => epoch + 2]);
    equal(scheduler.getLastLr(), [0, 0.04]);
    scheduler.step();
    equal(
      optimizer.paramGroups.map((group) => group.lr),
      [0.05, 0.06],
    );
    equal(new LambdaLR(optimizer, (epoch) => epoch, 3).getLastLr(), [0.2, 0.08]);
    await fails("value", /^LambdaLR: factor must be .* not NaN/, () => new LambdaLR(optimizer, () => NaN));
    await fails("value", /^OneCycleLR: total_steps is required/, () => new OneCycleLR(optimizer, 1, { epochs: 2 }));
    const cycle = new OneCycleLR(optimizer, 1, { epochs: 1, stepsPerEpoch: 1 });
    cycle.step();
    await fails("value", /^OneCycleLR: step 2 is not within 1/, () => cycle.step());
  },
  { only: "cpu" },
);

test("a saved run resumes to the same bits", async ({ device }) => {
  for (const [name, options] of Object.entries({
    SGD: { momentum: 0.9, dampening: 0.2 },
    Adam: { amsgrad: true },
    RMSprop: { centered: true },
    Adagrad: { lrDecay: 0.5 },
  })) {
    const [first, second] = [new Run(device, name, options), new Run(device, name)];
    await first.advance();
    const saved = await torch.load(await torch.save(first.checkpoint()), { device });
    const expected = await first.advance();
    // Twice, since training must not write to what was loaded.
    for (let round = 0; round < 2; round++) {
      second.resume(saved);
      equal(await second.advance(), expected);
    }
  }
});

test("PyTorch's checkpoint and a released one resume as PyTorch does", async ({ device }) => {
  /** @type {{ later: number[], later_scale: number }} */
  const pytorch = await torch.load(located("answers/pytorch-checkpoint.pt"));
  const { later, later_scale } = pytorch;
  for (const saved of [pytorch, await torch.load(located("checkpoint-v1.safetensors"))]) {
    const run = new Run(device);
    run.resume(saved);
    close(await run.advance(), [...later, later_scale], 1e-5);
  }
});

test("a state that does not fit is refused, and changes nothing", async ({ device }) => {
  const [run, twin, other] = [new Run(device), new Run(device), new Run(device, "RMSprop")];
  await Promise.all([run, twin, other].map((each) => each.advance()));
  const swapped = new optim.AdamW([{ params: [twin.gain] }, { params: [twin.weight] }]);
  await fails("value", /^loadStateDict: AdamW has no state square_avg/, () =>
    run.optimizer.loadStateDict(other.optimizer.stateDict()),
  );
  await fails("value", /\[2\] parameters/, () =>
    run.optimizer.loadStateDict(new optim.AdamW(twin.parameters()).stateDict()),
  );
  await fails("shape", /\[2, 3\], not \[3\]/, () => swapped.loadStateDict(run.optimizer.stateDict()));
  for (const part of [run.optimizer, run.scheduler, run.scaler]) {
    await fails("format", /^loadStateDict: .*version 2/, () => part.loadStateDict({ version: 2 }));
    await fails("format", /^loadStateDict: /, () => part.loadStateDict({}));
  }
  equal(await run.advance(), await twin.advance());
});

test("an optimiser follows its model to the device and back", async ({ device }) => {
  const [moved, still] = [new Problem("cpu"), new Problem("cpu")];
  const step = () => {
    for (const problem of [moved, still]) {
      problem.optimizer.zeroGrad();
      problem.optimizer.step(() => problem.forward().backward());
    }
  };
  step();
  moved.to(device);
  step();
  await Promise.all([moved.cpu(), moved.optimizer.cpu()]);
  step();
  close(await moved.values(), await still.values(), 1e-6);
});

testOnGpu("what is left behind on the GPU is an error, and never a change of device", async ({ device }) => {
  const run = new Run(device);
  await run.advance();
  await run.cpu();
  await fails("device", /^scale: the loss is on the CPU/, () => run.scaler.scale(run.forward()));
  await fails("device", /^AdamW: .*await the optimiser's cpu/, () => run.optimizer.step());
});

test("steady training holds flat memory, and mixed precision learns", async (on) => {
  torch.manualSeed(4);
  const model = new nn.Sequential(new nn.Linear(2, 8), new nn.Tanh(), new nn.Linear(8, 1)).to(on.device);
  const [optimizer, scaler, criterion] = [
    new optim.Adam(model.parameters(), 0.05),
    new torch.amp.GradScaler(),
    new nn.MSELoss(),
  ];
  const x = torch.randn([16, 2], on);
  const y = x.sum(1, true);
  const train = async (/** @type {number} */ steps) => {
    for (let step = 0; step < steps; step++) {
      torch.scope(() => {
        optimizer.zeroGrad();
        scaler.scale(torch.autocast("float16", () => criterion.forward(model.forward(x), y))).backward();
        scaler.step(optimizer);
        scaler.update();
      });
    }
    // The scaler's count is a chain of recipes, which holds a block more or less until it is stored.
    await torch.gpu.synchronize();
    const { allocatedBytes } = torch.memoryStats(on.device);
    return [allocatedBytes, await torch.scope(() => criterion.forward(model.forward(x), y).item())];
  };
  const [[bytes = 0, early = 0], [laterBytes = 0, late = 0]] = [await train(3), await train(40)];
  ok(laterBytes <= bytes && late < early / 10, `${bytes} then ${laterBytes} bytes; a loss of ${early} then ${late}`);
});

test("an optimiser of the user's saves its state, and a scaler skips its step on the CPU", async ({ device }) => {
  /** @extends {torch.optim.Optimizer<{ lr: number }>} */
  class Counting extends optim.Optimizer {
    step() {
      for (const param of this.paramGroups.flatMap((group) => group.params)) {
        this.state.set(param, { seen: Number(this.state.get(param)?.seen ?? 0) + 1 });
      }
    }
  }
  const [problem, scaler] = [new Problem(device), new torch.amp.GradScaler()];
  const [optimizer, other] = [new Counting([problem.gain], { lr: 1 }), new Counting([problem.gain], { lr: 2 })];
  for (const factor of [Infinity, 1]) {
    optimizer.zeroGrad();
    scaler.scale(problem.forward().mul(factor)).backward();
    if (device === "gpu") return fails("unsupported", /Counting is not one/, () => scaler.step(optimizer));
    scaler.step(optimizer);
    scaler.update();
  }
  other.loadStateDict(optimizer.stateDict());
  equal(other.stateDict(), { version: 1, state: { 0: { seen: 1 } }, param_groups: [{ lr: 1, params: [0] }] });
});

test(
  "an optimiser's bad argument is an error that names it",
  async () => {
    const problem = new Problem("cpu");
    const params = problem.parameters();
    await fails(
      "value",
      /^AdamW: .*weight_decay; the nearest is weightDecay/,
      // @ts-expect-error -- it is misspelt
      () => new optim.AdamW(params, { weight_decay: 1 }),
    );
    await fails("value", /^Adam: betas must be .* not \[0.9, 1\]/, () => new optim.Adam(params, { betas: [0.9, 1] }));
    await fails("value", /^SGD: there are no parameters/, () => new optim.SGD([]));
    await fails("value", /^SGD: params must be/, () => new optim.SGD(problem.weight));
    await fails("value", /given twice/, () => new optim.SGD([...params, problem.gain]));
    await fails("autograd", /not a leaf/, () => new optim.SGD([problem.forward()]));
    await fails("value", /^clipGradNorm_: .* not -1/, () => nn.utils.clipGradNorm_(params, -1));
    for (const group of problem.optimizer.paramGroups) group.lr = NaN;
    await fails("value", /^AdamW: lr must be .* not NaN/, () => problem.optimizer.step());
  },
  { only: "cpu" },
);
