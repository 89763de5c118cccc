// `torch.utils.checkpoint`: trades time for memory.

import * as core from "../../generated/core.js";
import { Template, tensorSlots } from "../autograd/callback.js";
import { wrap } from "../call.js";
import { checkSyncFunction } from "../checks.js";
import { isPlainObject } from "../error.js";
import { requireWasm } from "../loader.js";
import { scope } from "../scope.js";
import { isTensor } from "../tensor.js";

/** PyTorch's keyword is taken, but there is one way only: that of `use_reentrant=False`. */
export interface CheckpointOptions {
  useReentrant: boolean;
}

/**
 * Calls `fn` without keeping its intermediate results, and once more during the backward pass, with the same random
 * numbers and autocast. Parameters that it uses get their gradients too. Each call is in a `scope` of its own.
 */
export function checkpoint<Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
  ...args: [...Args, CheckpointOptions]
): Result;
export function checkpoint<Args extends unknown[], Result>(fn: (...args: Args) => Result, ...args: Args): Result;
export function checkpoint(fn: (...args: unknown[]) => unknown, ...given: unknown[]): unknown {
  requireWasm();
  checkSyncFunction("checkpoint", fn);
  const args = withoutOptions(given);
  const firstResult: unknown[] = [];
  core.checkpoint(
    segment(fn, new Template(args), firstResult),
    tensorSlots("checkpoint", "args", args.filter(isTensor)),
  );
  return firstResult.pop();
}

/** The graph keeps this closure, so it is made where it can capture no tensor. */
function segment(fn: (...args: unknown[]) => unknown, args: Template, firstResult: unknown[]) {
  let isFirstRun = true;
  return (slots: Uint32Array) => {
    const run = () => fn(...args.fill(Array.from(slots, wrap)));
    if (isFirstRun) firstResult.push(scope(run));
    else scope(() => void run());
    isFirstRun = false;
    return new Uint32Array();
  };
}

/** As in PyTorch, other keywords are for `fn`. */
function withoutOptions(args: readonly unknown[]): readonly unknown[] {
  const last = args.at(-1);
  if (!isPlainObject(last) || !("useReentrant" in last)) return args;
  const others = Object.entries(last).filter(([key]) => key !== "useReentrant");
  return others.length === 0 ? args.slice(0, -1) : args.with(-1, Object.fromEntries(others));
}
