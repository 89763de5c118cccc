// `torch.nn.utils`: gradient clipping, whose rules are in `src/optim/clip.rs`.

import * as core from "../../generated/core.js";
import { wrap } from "../call.js";
import { slotsOf } from "../optim/crossing.js";
import { type Arguments, bind, either, flag, iterable, oneOf, orNull, real } from "../signature.js";
import { isTensor, type Tensor } from "../tensor.js";

const PARAMETERS = ["parameters", iterable<Tensor>("a tensor or an array of tensors")] as const;
const FOREACH = ["foreach", orNull(flag), null] as const;
const BY_NORM = [
  PARAMETERS,
  ["maxNorm", real],
  ["normType", either(real, oneOf("inf")), 2],
  ["errorIfNonfinite", flag, false],
  FOREACH,
] as const;
const BY_VALUE = [PARAMETERS, ["clipValue", real], FOREACH] as const;

/**
 * `clipGradNorm_(parameters, maxNorm, normType = 2, errorIfNonfinite = false)` scales the gradients down together, so
 * that their norm is at most `maxNorm`, and gives the norm that they had. `errorIfNonfinite` needs them on the CPU.
 */
export function clipGradNorm_(...args: Arguments<typeof BY_NORM>): Tensor {
  const { parameters, maxNorm, normType, errorIfNonfinite } = bind("clipGradNorm_", BY_NORM, args);
  const order = normType === "inf" ? Infinity : normType;
  return wrap(core.clipGradNorm(slots("clipGradNorm_", parameters), maxNorm, order, errorIfNonfinite));
}

/** `clipGradValue_(parameters, clipValue)` clamps each element of the gradients to `±clipValue`. */
export function clipGradValue_(...args: Arguments<typeof BY_VALUE>): void {
  const { parameters, clipValue } = bind("clipGradValue_", BY_VALUE, args);
  core.clipGradValue(slots("clipGradValue_", parameters), clipValue);
}

function slots(op: string, parameters: Iterable<Tensor>): Uint32Array {
  return slotsOf(op, isTensor(parameters) ? [parameters] : parameters);
}
