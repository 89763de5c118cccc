// `backward` and `grad`: the two ways to run the graph.

import * as core from "../../generated/core.js";
import { zerosLike } from "../../generated/torch.js";
import { wrapOptional } from "../call.js";
import { bindArguments, checkBoolean } from "../checks.js";
import { CressetError } from "../error.js";
import type { Tensor } from "../tensor.js";
import { asArray, optionalSlots, tensorSlots } from "./callback.js";

type Tensors = Tensor | readonly Tensor[];
/** The gradient of each output. One with a single element may have `null`, which stands for 1. */
type Seeds = Tensor | readonly (Tensor | null)[] | null;

interface GraphOptions {
  /** Keeps the saved values, so that the graph can be run again. By default it is `createGraph`. */
  retainGraph?: boolean | null;
  /** Records the backward pass, so that its results can be differentiated. */
  createGraph?: boolean;
}

/** The keywords of `backward`. */
export interface BackwardOptions extends GraphOptions {
  /** The only tensors to accumulate into, instead of every leaf. */
  inputs?: Tensors | null;
}

/** The keywords of {@link grad}. */
export interface GradOptions extends GraphOptions {
  /** Gives `null` for an input that the outputs do not depend on, instead of an error. */
  allowUnused?: boolean | null;
  /** Gives zeros for such an input. */
  materializeGrads?: boolean;
}

type AllUsed = GradOptions & { allowUnused?: false | null };

/** Adds the gradients of `tensors` to the `grad` of each leaf. */
export function backward(tensors: Tensors, options?: BackwardOptions & { gradTensors?: Seeds }): void;
export function backward(tensors: Tensors, gradTensors: Seeds, options?: BackwardOptions): void;
export function backward(...args: unknown[]): void {
  const given = bindArguments("backward", args, ["tensors", "gradTensors", "retainGraph", "createGraph", "inputs"]);
  accumulate(given.tensors, given.gradTensors, given);
}

/** `Tensor.backward`. */
export function backwardFrom(output: Tensor, args: readonly unknown[]): void {
  const given = bindArguments("backward", args, ["gradient", "retainGraph", "createGraph", "inputs"]);
  accumulate(output, given.gradient, given);
}

/** The gradient of `outputs` with respect to each of `inputs`. No tensor's `grad` changes. */
export function grad(outputs: Tensors, inputs: Tensors, options?: AllUsed & { gradOutputs?: Seeds }): Tensor[];
export function grad(outputs: Tensors, inputs: Tensors, gradOutputs: Seeds, options?: AllUsed): Tensor[];
export function grad(
  outputs: Tensors,
  inputs: Tensors,
  options: GradOptions & { gradOutputs?: Seeds },
): (Tensor | null)[];
export function grad(outputs: Tensors, inputs: Tensors, gradOutputs: Seeds, options: GradOptions): (Tensor | null)[];
export function grad(...args: unknown[]): (Tensor | null)[] {
  const names = [
    "outputs",
    "inputs",
    "gradOutputs",
    "retainGraph",
    "createGraph",
    "allowUnused",
    "materializeGrads",
  ] as const;
  const given = bindArguments("grad", args, names);
  const materialize = checkBoolean("grad", "materializeGrads", given.materializeGrads ?? false);
  const pass = passArguments("grad", given.outputs, given.gradOutputs, given);
  const allowUnused = checkBoolean("grad", "allowUnused", given.allowUnused ?? materialize);
  const gradients = Array.from(core.gradients(...pass, tensorSlots("grad", "inputs", given.inputs)), wrapOptional);
  const unused = allowUnused ? -1 : gradients.indexOf(null);
  if (unused >= 0) {
    throw new CressetError("autograd", `grad: input ${unused} was not used for the outputs; allowUnused permits that`);
  }
  if (!materialize) return gradients;
  return asArray(given.inputs as Tensors).map((input, at) => gradients[at] ?? zerosLike(input));
}

type Given = Partial<Record<keyof BackwardOptions, unknown>>;

function accumulate(outputs: unknown, seeds: unknown, given: Given): void {
  const { inputs = null } = given;
  const pass = passArguments("backward", outputs, seeds, given);
  core.backward(...pass, inputs === null ? undefined : tensorSlots("backward", "inputs", inputs));
}

/** The arguments that both of the wasm's passes begin with. */
function passArguments(op: string, outputs: unknown, seeds: unknown, given: Given) {
  const outputSlots = tensorSlots(op, "the outputs", outputs);
  const seedSlots = optionalSlots(op, "the outputs' gradients", seeds ?? Array.from(outputSlots, () => null));
  const createGraph = checkBoolean(op, "createGraph", given.createGraph ?? false);
  return [
    outputSlots,
    seedSlots,
    checkBoolean(op, "retainGraph", given.retainGraph ?? createGraph),
    createGraph,
  ] as const;
}
