// Checks a function's gradients against finite differences.

import * as core from "../../generated/core.js";
import { checkBoolean, checkKeywords, checkSyncFunction } from "../checks.js";
import { CressetError, wrongArgument } from "../error.js";
import { requireWasm } from "../loader.js";
import { scope } from "../scope.js";
import { isTensor, type Tensor } from "../tensor.js";
import { asArray, callback, Template, tensorSlots } from "./callback.js";

/** The keywords of {@link gradcheck}. The defaults suit `float64`. */
export interface GradcheckOptions {
  /** The step of the finite differences: 1e-6. */
  eps?: number;
  /** The absolute tolerance: 1e-5. */
  atol?: number;
  /** The relative tolerance: 1e-3. */
  rtol?: number;
  /** `false` to return `false` for a wrong gradient, instead of raising an error that describes it. */
  raiseException?: boolean;
}

/** How the error for a wrong gradient ends, in `src/autograd/gradcheck.rs`. */
const MISMATCH = "by finite differences";

/** Compares the Jacobian of `func` by autograd with that by central differences. Give it small `float64` inputs. */
export function gradcheck(func: (input: Tensor) => unknown, inputs: Tensor, options?: GradcheckOptions): boolean;
export function gradcheck<Args extends unknown[]>(
  func: (...args: Args) => unknown,
  inputs: readonly [...Args],
  options?: GradcheckOptions,
): boolean;
export function gradcheck(
  func: (...args: never[]) => unknown,
  inputs: unknown,
  options: GradcheckOptions = {},
): boolean {
  requireWasm();
  checkSyncFunction("gradcheck", func);
  checkKeywords("gradcheck", options, ["eps", "atol", "rtol", "raiseException"]);
  const { eps = 1e-6, atol = 1e-5, rtol = 1e-3, raiseException = true } = options;
  checkBoolean("gradcheck", "raiseException", raiseException);
  for (const [name, value] of Object.entries({ eps, atol, rtol })) {
    if (!Number.isFinite(value)) throw wrongArgument("gradcheck", name, "a finite number", value);
  }

  const template = new Template(asArray(inputs));
  const evaluate = callback("gradcheck", (tensors) =>
    asArray(func(...(template.fill(tensors) as never[]))).filter(isTensor),
  );
  const slots = tensorSlots("gradcheck", "inputs", asArray(inputs).filter(isTensor));
  try {
    core.gradcheck((given: Uint32Array) => scope(() => evaluate(given)), slots, eps, atol, rtol);
    return true;
  } catch (error) {
    if (!raiseException && error instanceof CressetError && error.message.endsWith(MISMATCH)) return false;
    throw error;
  }
}
