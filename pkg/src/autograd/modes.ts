// The modes: Python's `with` blocks, as functions that call a function.

import * as core from "../../generated/core.js";
import { checkBoolean, checkSyncFunction } from "../checks.js";
import { requireWasm } from "../loader.js";
import { type DType, dtypeNumber } from "../types.js";

/** Calls `fn` without recording gradients. The mode ends when `fn` returns, so `fn` cannot be `async`. */
export function noGrad<Result>(fn: () => Result): Result {
  return within("noGrad", fn, () => core.enterGrad(false));
}

/** Calls `fn` with gradients recorded, also inside {@link noGrad}. */
export function enableGrad<Result>(fn: () => Result): Result {
  return within("enableGrad", fn, () => core.enterGrad(true));
}

/** Like {@link noGrad}, but {@link enableGrad} cannot undo it. */
export function inferenceMode<Result>(fn: () => Result): Result {
  return within("inferenceMode", fn, core.enterInference);
}

/** Turns the recording of gradients on or off: while `fn` runs, or without one from now on. */
export function setGradEnabled(mode: boolean): void;
export function setGradEnabled<Result>(mode: boolean, fn: () => Result): Result;
export function setGradEnabled(mode: boolean, fn?: () => unknown): unknown {
  checkBoolean("setGradEnabled", "mode", mode);
  if (fn !== undefined) return within("setGradEnabled", fn, () => core.enterGrad(mode));
  requireWasm();
  core.setGradEnabled(mode);
  return undefined;
}

/**
 * Calls `fn` in mixed precision: products and convolutions in `dtype`, and ops that need the range in `float32`.
 * `null` turns it off again.
 */
export function autocast<Result>(dtype: Extract<DType, "float16" | "bfloat16"> | null, fn: () => Result): Result {
  return within("autocast", fn, () => core.enterAutocast(dtype === null ? null : dtypeNumber("autocast", dtype)));
}

/** Calls `fn` so that the first op to make a NaN, forward or backward, fails with its name. It is for CPU tensors. */
export function detectAnomaly<Result>(fn: () => Result): Result {
  return within("detectAnomaly", fn, core.enterAnomaly);
}

/** Whether ops record gradients. */
export function isGradEnabled(): boolean {
  requireWasm();
  return core.isGradEnabled();
}

/** Whether this call is inside {@link inferenceMode}. */
export function isInferenceModeEnabled(): boolean {
  requireWasm();
  return core.isInferenceModeEnabled();
}

/** Whether this call is inside {@link autocast}. */
export function isAutocastEnabled(): boolean {
  requireWasm();
  return core.isAutocastEnabled();
}

function within<Result>(op: string, fn: () => Result, enter: () => void): Result {
  checkSyncFunction(op, fn);
  requireWasm();
  enter();
  try {
    return fn();
  } finally {
    core.leaveMode();
  }
}
