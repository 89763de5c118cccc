// `torch.optim.lrScheduler`. The schedules' defaults, checks and rules are in `src/optim/lr_scheduler/rules.rs`.

import * as core from "../../generated/core.js";
import { CressetError } from "../error.js";
import {
  type Arguments,
  bind,
  type Bound,
  callable,
  count,
  either,
  flag,
  integer,
  kind,
  listOf,
  oneOf,
  orNull,
  positive,
  real,
  type Signature,
} from "../signature.js";
import { decoded, encoded } from "./crossing.js";
import { Optimizer } from "./optimizer.js";
import { VERSION, versioned } from "./state.js";

/** How far a scheduler has come, by PyTorch's keys. */
export interface SchedulerStateDict {
  version: number;
  last_epoch: number;
  _last_lr: number[];
}

const OPTIMIZER = ["optimizer", kind<Optimizer>("an optimiser", (value) => value instanceof Optimizer)] as const;
const LAST_EPOCH = [
  "lastEpoch",
  kind<number>("-1 or more", (value) => integer.admits(value) && value >= -1),
  -1,
] as const;
const GAMMA = ["gamma", real, undefined] as const;
const PER_GROUP = either(real, listOf(real));

/** What a schedule reads and writes in a group. */
const SCHEDULED = ["lr", "initialLr", "momentum", "betas"];

/** The base of the schedulers. An *epoch* is a call of {@link step}, however often that is made. */
export abstract class LRScheduler {
  readonly optimizer: Optimizer;
  /** The number of steps so far. */
  lastEpoch: number;
  readonly #rule: string;
  readonly #settingsAt: (epoch: number) => object;
  #lastLr: number[] = [];

  /** @internal Gives the optimiser the learning rates of the first epoch. */
  protected constructor(rule: string, optimizer: Optimizer, lastEpoch: number, settingsAt: (epoch: number) => object) {
    [this.optimizer, this.lastEpoch, this.#rule] = [optimizer, lastEpoch, rule];
    this.#settingsAt = settingsAt;
    if (lastEpoch >= 0 && optimizer.paramGroups.some((group) => group.initialLr === undefined)) {
      throw new CressetError("value", `${rule}: to resume after epoch ${lastEpoch}, load the optimiser's state first`);
    }
    this.#advance(true);
  }

  /** Gives the optimiser the learning rates of the next epoch. Call it after the optimiser's own `step`. */
  step(): void {
    this.#advance(false);
  }

  /** The learning rate that it last gave each group. */
  getLastLr(): number[] {
    return [...this.#lastLr];
  }

  /** How far it has come. The learning rates are in the optimiser's state, and the schedule is not saved. */
  stateDict(): SchedulerStateDict {
    return { version: VERSION, last_epoch: this.lastEpoch, _last_lr: this.getLastLr() };
  }

  /** Goes on from what {@link stateDict} gave, here or in Rust or PyTorch. */
  loadStateDict(stateDict: object): void {
    const { last_epoch: epoch, _last_lr: rates } = versioned(stateDict);
    if (!count.admits(epoch) || !listOf(real).admits(rates)) {
      throw new CressetError(
        "format",
        "loadStateDict: a scheduler's state has the number last_epoch and the list _last_lr",
      );
    }
    [this.lastEpoch, this.#lastLr] = [epoch, [...rates]];
  }

  #advance(isFirst: boolean): void {
    const [rule, epoch, groups] = [this.#rule, this.lastEpoch + 1, this.optimizer.paramGroups];
    const before = groups.map((group) => encoded(rule, group, SCHEDULED));
    const after = core.applySchedule(rule, encoded(rule, this.#settingsAt(epoch)), epoch, isFirst, before) as unknown[];
    this.#lastLr = groups.map((group, at) => Object.assign(group, decoded(after[at])).lr);
    this.lastEpoch = epoch;
  }
}

/** A base class for the schedule `rule`, whose settings are its arguments unless `settingsAt` makes others of them. */
/* @__NO_SIDE_EFFECTS__ */
function schedule<const Of extends Signature>(
  rule: string,
  own: Of,
  settingsAt?: (given: Bound<Of>, epoch: number) => object,
): new (...args: Arguments<[typeof OPTIMIZER, ...Of, typeof LAST_EPOCH]>) => LRScheduler {
  return class extends LRScheduler {
    constructor(...args: unknown[]) {
      const { optimizer, lastEpoch, ...given } = bind<Signature>(rule, [OPTIMIZER, ...own, LAST_EPOCH], args);
      super(
        rule,
        optimizer as Optimizer,
        lastEpoch as number,
        (epoch) => settingsAt?.(given as Bound<Of>, epoch) ?? given,
      );
    }
  };
}

const lambda = callable<(epoch: number) => number>();

/** `LambdaLR(optimizer, lrLambda)`: the initial rate times a function of the epoch. Each group may have its own. */
export class LambdaLR extends schedule(
  "LambdaLR",
  [["lrLambda", either(lambda, listOf(lambda))]],
  ({ lrLambda }, epoch) => ({
    factor: typeof lrLambda === "function" ? lrLambda(epoch) : lrLambda.map((each) => each(epoch)),
  }),
) {}

/** `StepLR(optimizer, stepSize, gamma = 0.1)`: multiplies the rate by `gamma` every `stepSize` epochs. */
export class StepLR extends schedule("StepLR", [["stepSize", positive], GAMMA]) {}

/** `MultiStepLR(optimizer, milestones, gamma = 0.1)`: multiplies the rate by `gamma` at each of those epochs. */
export class MultiStepLR extends schedule("MultiStepLR", [["milestones", listOf(count)], GAMMA]) {}

/** `ExponentialLR(optimizer, gamma)`: multiplies the rate by `gamma` every epoch. */
export class ExponentialLR extends schedule("ExponentialLR", [["gamma", real]]) {}

/** `LinearLR(optimizer, startFactor = 1 / 3, endFactor = 1, totalIters = 5)`: a linear warm-up or decay. */
export class LinearLR extends schedule("LinearLR", [
  ["startFactor", real, undefined],
  ["endFactor", real, undefined],
  ["totalIters", count, undefined],
]) {}

/** `CosineAnnealingLR(optimizer, TMax, etaMin = 0)`: falls along half a cosine in `TMax` epochs, then rises again. */
export class CosineAnnealingLR extends schedule("CosineAnnealingLR", [
  ["TMax", positive],
  ["etaMin", real, undefined],
]) {}

/**
 * `OneCycleLR(optimizer, maxLr, totalSteps, { pctStart = 0.3, divFactor = 25, finalDivFactor = 1e4, … })`: raises the
 * rate to `maxLr` and lowers it again, and the momentum the other way. It is meant to step after every batch.
 */
export class OneCycleLR extends schedule(
  "OneCycleLR",
  [
    ["maxLr", PER_GROUP],
    ["totalSteps", orNull(positive), null],
    ["epochs", orNull(positive), null],
    ["stepsPerEpoch", orNull(positive), null],
    ["pctStart", real, undefined],
    ["annealStrategy", oneOf("cos", "linear"), undefined],
    ["cycleMomentum", flag, undefined],
    ["baseMomentum", PER_GROUP, undefined],
    ["maxMomentum", PER_GROUP, undefined],
    ["divFactor", real, undefined],
    ["finalDivFactor", real, undefined],
    ["threePhase", flag, undefined],
  ],
  ({ totalSteps, epochs, stepsPerEpoch, ...rest }) => ({
    ...rest,
    totalSteps: totalSteps ?? (epochs && stepsPerEpoch ? epochs * stepsPerEpoch : undefined),
  }),
) {}
