// The built-in optimisers. They hold the state; their defaults, checks and rules are in `src/optim/rules.rs`.

import * as core from "../../generated/core.js";
import { enableGrad } from "../autograd/modes.js";
import { wrap } from "../call.js";
import { bindArguments, checkKeywords } from "../checks.js";
import { tensor } from "../create.js";
import { requireWasm } from "../loader.js";
import { keep } from "../scope.js";
import { type Tensor, tensorSlot } from "../tensor.js";
import { decoded, encoded, slotsOf } from "./crossing.js";
import {
  type GroupOptions,
  Optimizer,
  type ParamGroup,
  type Params,
  type ParamState,
  withoutUndefined,
} from "./optimizer.js";

/** Which of PyTorch's implementations to use. They are taken and ignored, since there is one. */
export interface Implementation {
  foreach?: boolean | null;
  fused?: boolean | null;
  capturable?: boolean;
}

const IGNORED = ["foreach", "fused", "capturable"];

/** Hyperparameters as keywords, or the learning rate by position and the rest as keywords. */
export type Hyperparameters<Options> =
  [options?: Partial<Options> & Implementation] | [lr: number, options?: Partial<Omit<Options, "lr">> & Implementation];

/** An optimiser whose rule is in Rust. */
export abstract class BuiltInOptimizer<Options extends { lr: number }> extends Optimizer<Options> {
  #skip: Tensor | null = null;

  /** PyTorch's name for the rule. */
  protected static readonly rule: string;

  constructor(params: Params<Options>, ...args: Hyperparameters<Options>) {
    requireWasm();
    const defaults = decoded(core.optimizerDefaults(new.target.rule));
    const given = bindArguments(new.target.name, args, [...Object.keys(defaults), ...IGNORED]);
    super(params, { ...defaults, ...withoutUndefined(given) } as Options);
  }

  /**
   * Updates every parameter that has a gradient, and on the GPU returns at once. A `closure` is called first, with
   * gradients enabled, and its result returned.
   */
  step(): undefined;
  step<Loss>(closure: () => Loss): Loss;
  step(closure?: () => unknown): unknown {
    const loss = closure === undefined ? undefined : enableGrad(closure);
    for (const group of this.paramGroups) this.update(group, group.params, this.#skip);
    return loss;
  }

  /** @internal A step, a subclass's too, that changes nothing if the 0-d tensor `skip` is not zero. */
  stepUnless(skip: Tensor | null): void {
    this.#skip = skip;
    try {
      this.step();
    } finally {
      this.#skip = null;
    }
  }

  override addParamGroup(group: GroupOptions<Options>): void {
    checkKeywords(this.constructor.name, group, [
      "params",
      "name",
      "initialLr",
      ...Object.keys(this.defaults),
      ...IGNORED,
    ]);
    super.addParamGroup(group);
  }

  protected override checkGroup(group: ParamGroup<Options>): void {
    this.update(group, [], null);
  }

  protected override checkState(param: Tensor, state: ParamState): void {
    const { rule } = this.constructor as typeof BuiltInOptimizer;
    for (const [key, value] of Object.entries(state)) {
      // PyTorch once saved its count of steps as a number.
      const held = (state[key] = key === "step" && typeof value === "number" ? keep(tensor(value)) : value);
      core.checkOptimizerState(
        rule,
        key,
        tensorSlot("loadStateDict", key, held),
        tensorSlot("loadStateDict", "a parameter", param),
      );
    }
  }

  /** Steps `params`, and keeps the state that Rust makes for them. With none, it only checks the hyperparameters. */
  private update(group: ParamGroup<Options>, params: readonly Tensor[], skip: Tensor | null): void {
    const { name: op, rule } = this.constructor as typeof BuiltInOptimizer;
    const keys = core.optimizerStateKeys(rule) as string[];
    const slotOf = (value: unknown) => (value === undefined || value === null ? 0 : tensorSlot(op, "its state", value));
    const before = params.flatMap((param) => keys.map((key) => slotOf(this.state.get(param)?.[key])));
    // Rust writes the slot of each new state here, even if a later parameter fails.
    const after = Uint32Array.from(before);
    try {
      core.optimizerStep(
        rule,
        encoded(op, group, Object.keys(this.defaults)),
        slotsOf(op, params),
        after,
        slotOf(skip),
      );
    } finally {
      after.forEach((slot, at) => {
        if (slot === before[at]) return;
        const [param, key] = [params[Math.floor(at / keys.length)] as Tensor, keys[at % keys.length] as string];
        this.state.set(param, Object.assign(this.state.get(param) ?? {}, { [key]: keep(wrap(slot)) }));
      });
    }
  }
}

/** What every built-in optimiser takes. */
export interface CommonOptions {
  /** The learning rate. */
  lr: number;
  /** The weight of the L2 penalty; in `AdamW`, each step shrinks the parameter by this times the learning rate. */
  weightDecay: number;
  /** Whether to climb instead. */
  maximize: boolean;
}

/** The hyperparameters of {@link SGD}. */
export interface SGDOptions extends CommonOptions {
  /** How much of the last step's direction is kept. */
  momentum: number;
  /** How much of the gradient is left out of the momentum. */
  dampening: number;
  /** Whether to use Nesterov's momentum. */
  nesterov: boolean;
}

/** `SGD(params, { lr = 1e-3, momentum = 0, dampening = 0, weightDecay = 0, nesterov = false })`. */
export class SGD extends BuiltInOptimizer<SGDOptions> {
  protected static override readonly rule = "SGD";
}

/** The hyperparameters of {@link AdamW}. */
export interface AdamWOptions extends CommonOptions {
  /** How much each step keeps of the averages of the gradient and of its square. */
  betas: readonly [number, number];
  /** What is added to the denominator. */
  eps: number;
  /** Whether to divide by the greatest average square so far. */
  amsgrad: boolean;
}

/** The hyperparameters of {@link Adam}. */
export interface AdamOptions extends AdamWOptions {
  /** Whether weight decay shrinks the parameter itself, as in {@link AdamW}. */
  decoupledWeightDecay: boolean;
}

/** `Adam(params, { lr = 1e-3, betas = [0.9, 0.999], eps = 1e-8, weightDecay = 0, amsgrad = false })`. */
export class Adam extends BuiltInOptimizer<AdamOptions> {
  protected static override readonly rule = "Adam";
}

/** `AdamW(params, { lr = 1e-3, betas = [0.9, 0.999], eps = 1e-8, weightDecay = 0.01, amsgrad = false })`. */
export class AdamW extends BuiltInOptimizer<AdamWOptions> {
  protected static override readonly rule = "AdamW";
}

/** The hyperparameters of {@link RMSprop}. */
export interface RMSpropOptions extends CommonOptions {
  /** How much each step keeps of the average square of the gradient. */
  alpha: number;
  /** What is added to the denominator. */
  eps: number;
  /** How much of the last step's direction is kept. */
  momentum: number;
  /** Whether to divide by the gradient's deviation from its average, instead of from zero. */
  centered: boolean;
}

/** `RMSprop(params, { lr = 0.01, alpha = 0.99, eps = 1e-8, weightDecay = 0, momentum = 0, centered = false })`. */
export class RMSprop extends BuiltInOptimizer<RMSpropOptions> {
  protected static override readonly rule = "RMSprop";
}

/** The hyperparameters of {@link Adagrad}. */
export interface AdagradOptions extends CommonOptions {
  /** After `n` steps, the learning rate is divided by `1 + n * lrDecay`. */
  lrDecay: number;
  /** Where the sum of squared gradients starts. */
  initialAccumulatorValue: number;
  /** What is added to the denominator. */
  eps: number;
}

/** `Adagrad(params, { lr = 0.01, lrDecay = 0, weightDecay = 0, initialAccumulatorValue = 0, eps = 1e-10 })`. */
export class Adagrad extends BuiltInOptimizer<AdagradOptions> {
  protected static override readonly rule = "Adagrad";
}
