// As `Problem` and `checkpoint` in `tests/training/optimizer_cases.py`.

import * as torch from "cresset";
import { construct, numbersIn } from "./answers.js";

/** Two parameters, in groups with different learning rates. */
export class Problem extends torch.nn.Module {
  weight = new torch.nn.Parameter(
    torch.tensor([
      [0.5, -1, 1.5],
      [-0.25, 0.75, 2],
    ]),
  );
  gain = new torch.nn.Parameter(torch.tensor([1, 0.5, -0.75]));

  /**
   * @param {torch.Device} device
   * @param {object} options
   */
  constructor(device, name = "AdamW", options = {}) {
    super();
    const groups = [{ params: [this.weight] }, { params: this.gain, lr: 0.02 }];
    this.optimizer = /** @type {torch.optim.AdamW} */ (
      construct(torch.optim, name, [groups, { lr: 0.05, ...options }])
    );
    this.to(device);
  }

  /** @override */
  forward() {
    return this.weight.mul(this.gain).tanh().sub(0.5).square().sum();
  }

  values() {
    return numbersIn(this.weight, this.gain);
  }
}

/** The problem with a schedule and a loss scaler. */
export class Run extends Problem {
  scheduler = new torch.optim.lrScheduler.CosineAnnealingLR(this.optimizer, 10);
  scaler = new torch.amp.GradScaler({ growthInterval: 2 });

  /** Takes three steps, each in a scope, and gives the parameters and the scale. */
  advance() {
    for (let step = 0; step < 3; step++) {
      torch.scope(() => {
        this.optimizer.zeroGrad();
        this.scaler.scale(this.forward()).backward();
        this.scaler.step(this.optimizer);
        this.scaler.update();
        this.scheduler.step();
      });
    }
    return numbersIn(this.weight, this.gain, this.scaler.getScale());
  }

  checkpoint() {
    const { optimizer, scheduler, scaler } = this;
    return {
      optimizer: optimizer.stateDict(),
      scheduler: scheduler.stateDict(),
      scaler: scaler.stateDict(),
      ...this.stateDict(),
    };
  }

  /** @param {unknown} saved */
  resume(saved) {
    const { optimizer, scheduler, scaler, ...rest } = /** @type {ReturnType<Run["checkpoint"]>} */ (saved);
    this.loadStateDict(rest, false);
    this.optimizer.loadStateDict(optimizer);
    this.scheduler.loadStateDict(scheduler);
    this.scaler.loadStateDict(scaler);
  }
}
