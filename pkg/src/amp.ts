// `torch.amp`. The scaler's state and rules are in `src/amp.rs`.

import * as core from "../generated/core.js";
import { wrap, wrapOptional } from "./call.js";
import { CressetError, wrongArgument } from "./error.js";
import { fromTree, toTree } from "./io/tree.js";
import { requireWasm } from "./loader.js";
import { BuiltInOptimizer } from "./optim/algorithms.js";
import { encoded, slotsOf } from "./optim/crossing.js";
import { Optimizer } from "./optim/optimizer.js";
import { type Arguments, bind, flag, oneOf, orNull, positive, real } from "./signature.js";
import { type Tensor, tensorSlot } from "./tensor.js";

export { autocast } from "./autograd/modes.js";

const SCALER = [
  ["device", oneOf("cpu", "gpu"), undefined],
  ["initScale", real, undefined],
  ["growthFactor", real, undefined],
  ["backoffFactor", real, undefined],
  ["growthInterval", positive, undefined],
  ["enabled", flag, true],
] as const;

/**
 * `GradScaler(device, initScale = 65536, growthFactor = 2, backoffFactor = 0.5, growthInterval = 2000, enabled = true)`
 * multiplies the loss, so that small `float16` gradients do not vanish, and skips a step whose gradients overflow.
 *
 * The device decides what to skip and what the next scale is, so every call returns at once. Any scaler serves both
 * devices.
 */
export class GradScaler {
  readonly #scaler: core.Scaler;
  readonly #isEnabled: boolean;

  constructor(...args: Arguments<typeof SCALER>) {
    requireWasm();
    const settings = bind("GradScaler", SCALER, args);
    this.#scaler = new core.Scaler(encoded("GradScaler", settings));
    this.#isEnabled = settings.enabled;
  }

  /** Whether it does anything. */
  isEnabled(): boolean {
    return this.#isEnabled;
  }

  /** A copy of the scale, as a 0-d tensor. */
  getScale(): Tensor {
    return wrap(this.#scaler.getScale());
  }

  /** A loss, or each of several, times the scale. */
  scale(outputs: Tensor): Tensor;
  scale(outputs: readonly Tensor[]): Tensor[];
  scale(outputs: unknown): unknown {
    if (Array.isArray(outputs)) return outputs.map((output: Tensor) => this.scale(output));
    return wrap(this.#scaler.scale(tensorSlot("scale", "outputs", outputs)));
  }

  /** Divides the gradients by the scale. {@link step} does so too, but clipping must come in between. */
  unscale_(optimizer: Optimizer<object>): void {
    this.#scaler.unscale(parametersOf("unscale_", optimizer));
  }

  /** Unscales the gradients if need be, and steps unless any is infinite or NaN. */
  step(optimizer: Optimizer<object>): void {
    const skip = wrapOptional(this.#scaler.beginStep(parametersOf("step", optimizer)));
    try {
      if (optimizer instanceof BuiltInOptimizer) optimizer.stepUnless(skip);
      else if (skip?.device === "gpu") {
        const { name } = optimizer.constructor;
        const problem = `only a built-in optimiser can skip a step on the GPU, and ${name} is not one`;
        throw new CressetError("unsupported", `step: ${problem}`);
      } else if (!skip?.itemSync()) optimizer.step();
    } finally {
      skip?.dispose();
    }
  }

  /** Shrinks the scale if a step was skipped, and grows it after enough that were not. Or sets it to `newScale`. */
  update(newScale?: number | null | { newScale?: number | null }): void;
  update(...args: unknown[]): void {
    this.#scaler.update(bind("update", [["newScale", orNull(real), null]] as const, args).newScale);
  }

  /** Its state by PyTorch's keys, with the scale and the count of good steps as 0-d tensors. */
  stateDict(): Record<string, Tensor | number> {
    return fromTree(this.#scaler.stateDict()) as Record<string, Tensor | number>;
  }

  /** Goes on from what {@link stateDict} gave, here or in Rust or PyTorch. If it fails, nothing has changed. */
  loadStateDict(stateDict: object): void {
    this.#scaler.loadStateDict(toTree("loadStateDict", stateDict));
  }
}

function parametersOf(op: string, optimizer: unknown): Uint32Array {
  if (!(optimizer instanceof Optimizer)) throw wrongArgument(op, "optimizer", "an optimiser", optimizer);
  return slotsOf(op, optimizer.parameters());
}
