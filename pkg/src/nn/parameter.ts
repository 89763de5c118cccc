// The tensor that a module's fields register, and that no scope frees.

import * as core from "../../generated/core.js";
import { bindArguments, checkBoolean } from "../checks.js";
import { Fate, FROM_WASM } from "../handle.js";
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
