// Exact control of memory: `scope` and `keep`, and what spares gradients from them.

import { checkSyncFunction } from "./checks.js";
import { isPlainObject, wrongArgument } from "./error.js";
import { Fate, Handle, liveSlot, Nursery, nursery, outside, setNursery } from "./handle.js";

/**
 * Calls `fn`, then frees every tensor made inside it, except what it returns (also in arrays and plain objects), what
 * {@link keep} marks, and parameters, buffers, gradients and optimiser state. `fn` cannot be `async`.
 */
export function scope<Result>(fn: () => Result): Result {
  checkSyncFunction("scope", fn);
  const [outer, inner, returned] = [nursery, new Nursery(), new Set<unknown>()];
  setNursery(inner);
  try {
    const result = fn();
    gather(result, returned);
    return result;
  } finally {
    setNursery(outer);
    for (const handle of inner.handles) {
      const isReturned = returned.has(handle);
      if (handle.fate === Fate.Gradient && outer === outside) {
        handle.fate = isReturned ? Fate.Ordinary : Fate.SparedGradient;
      }
      if (handle.fate === Fate.Kept) outside.add(handle);
      else if (isReturned || handle.fate !== Fate.Ordinary) outer.add(handle);
      else handle.dispose();
    }
  }
}

/** Exempts a tensor from every scope, and returns it. It lives until it is disposed or unreachable. */
export function keep<Kept extends Handle>(tensor: Kept): Kept {
  if (!((tensor as unknown) instanceof Handle)) throw wrongArgument("keep", "its argument", "a tensor", tensor);
  liveSlot("keep", tensor);
  tensor.fate = Fate.Kept;
  return tensor;
}

/** Notes that a tensor's `grad` has handed out `gradient`, which `isNew` or was handed out before. */
export function lendGradient(gradient: Handle, isNew: boolean): void {
  if (!isNew && gradient.fate !== Fate.SparedGradient) return;
  gradient.fate = nursery === outside ? Fate.Ordinary : Fate.Gradient;
  if (!isNew) nursery.add(gradient);
}

/** Notes that `gradient` is no longer a tensor's `grad`, so that a loop of scopes does not pile up old gradients. */
export function retireGradient(gradient: Handle): void {
  if (gradient.fate === Fate.Gradient) gradient.fate = Fate.Ordinary;
  else if (gradient.fate === Fate.SparedGradient) gradient.dispose();
}

/** Adds `value`, and all that its arrays and plain objects hold, to `found`. */
function gather(value: unknown, found: Set<unknown>): void {
  // Iterating over a set also visits what is added meanwhile.
  for (const item of found.add(value)) {
    if (!Array.isArray(item) && !isPlainObject(item)) continue;
    for (const part of Object.values(item)) if (typeof part === "object") found.add(part);
  }
}
