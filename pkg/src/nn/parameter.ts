// The tensor that a module's fields register, and what both modules and optimisers do to it.

import * as core from "../../generated/core.js";
import { bindArguments, checkBoolean } from "../checks.js";
import { Fate, FROM_WASM } from "../handle.js";
import { bind, flag } from "../signature.js";
import { Tensor, tensorSlot } from "../tensor.js";

/** A tensor that is one of a module's parameters as soon as a field holds it. It outlives every `scope`. */
export class Parameter extends Tensor {
  /** A leaf that shares the memory of `data`. */
  constructor(data: Tensor, requiresGrad?: boolean | { requiresGrad?: boolean });
  constructor(...args: unknown[]) {
    const { data, requiresGrad = true } = bindArguments("Parameter", args, ["data", "requiresGrad"]);
    tensorSlot("Parameter", "data", data);
    const leaf = (data as Tensor).detach().requiresGrad_(checkBoolean("Parameter", "requiresGrad", requiresGrad));
    super(FROM_WASM, core.duplicate(tensorSlot("Parameter", "data", leaf)));
    leaf.dispose();
    this.fate = Fate.Kept;
  }
}

/** A parameter with the memory of `source`, whose handle is used up. */
export function intoParameter(source: Tensor, requiresGrad: boolean): Parameter {
  const parameter = new Parameter(source, requiresGrad);
  source.dispose();
  return parameter;
}

/** Makes `tensor` a window on the memory of `source`, whose handle is used up. */
export function takeElements(tensor: Tensor, source: Tensor): void {
  tensor.data = source;
  source.dispose();
}

/** What `zeroGrad(...args)` does, on a module or on an optimiser. */
export function zeroGradients(parameters: readonly Tensor[], args: readonly unknown[]): void {
  const { setToNone } = bind("zeroGrad", [["setToNone", flag, true]] as const, args);
  for (const parameter of parameters) {
    if (setToNone) parameter.grad = null;
    else parameter.grad?.detach_().zero_();
  }
}
