// Calls an entry of the op table. The generated functions and methods are one line each, because of this file.

import * as core from "../generated/core.js";
import { checkKeywords } from "./checks.js";
import { CressetError, isPlainObject } from "./error.js";
import { FROM_WASM, Handle } from "./handle.js";
import { requireWasm } from "./loader.js";
import { relievePressure } from "./memory.js";
import { asItem, readSync } from "./reads.js";
import { putKeywords, putValue, rewind, top } from "./scratch.js";
import { Tensor } from "./tensor.js";
import { asFloat } from "./types.js";

// What `core.call` returns instead of a slot. Keep in step with `src/wasm/call.rs`.
const LIST = -1;
const FAILED = -2;

/** How the error of `values_now` in `src/tensor/host.rs` ends. */
const CANNOT_WAIT = "a browser cannot wait for them";

type Arguments = readonly unknown[];
type Result = Tensor | Tensor[];

/** Calls `entry` with `receiver`, if there is one, before `args`. */
export function call(entry: number, args: Arguments, receiver?: Handle): Result {
  const outcome = cross(core.call, entry, args, receiver);
  if (outcome > 0) return wrap(outcome);
  if (outcome === LIST) return Array.from(core.takeList(), wrap);
  throw explain(core.takeError(), entry, args);
}

/** Calls an entry that writes to its first argument, and returns that very handle. */
export function callInPlace(entry: number, args: Arguments, receiver?: Handle): unknown {
  const outcome = cross(core.call, entry, args, receiver);
  if (outcome === FAILED) throw explain(core.takeError(), entry, args);
  return receiver ?? (isPlainObject(args[0]) ? args[0].input : args[0]);
}

/** Calls an entry that may have to wait for the values of a GPU tensor. */
export async function callAsync(entry: number, args: Arguments, receiver?: Handle): Promise<Result> {
  try {
    const slots = (await cross(core.callAsync, entry, args, receiver)) as number | Uint32Array;
    await relievePressure();
    return typeof slots === "number" ? wrap(slots) : Array.from(slots, wrap);
  } catch (error) {
    throw explain(error, entry, args);
  }
}

/** The handle for a tensor that the wasm has just put in `slot`. */
export function wrap(slot: number): Tensor {
  return new Tensor(FROM_WASM, slot);
}

/** Like {@link wrap}, where 0 stands for no tensor. */
export function wrapOptional(slot: number): Tensor | null {
  return slot === 0 ? null : wrap(slot);
}

/** Gives a tuple its named fields, of which an absent one is `null`. An overload that returns one tensor has none. */
export function named(result: Result, fields: readonly string[]): unknown {
  if (!Array.isArray(result)) return result;
  const entries = fields.map((field, at) => [field, result[at] ?? null] as const);
  const tuple = entries.map(([, tensor]) => tensor);
  return Object.assign(tuple, Object.fromEntries(entries));
}

/** Turns the 0-d tensor of an op that answers yes or no into its answer. */
export function truth(result: Result): Promise<unknown> {
  return consume(result as Tensor, (answer) => answer.item());
}

/** {@link truth}, for a CPU tensor. */
export function truthSync(op: string, result: Result): unknown {
  return consume(result as Tensor, (answer) => readSync(op, answer, asItem));
}

/** Calls an entry that may need a tensor's values at once. If they are on the GPU, the error points to `twin`. */
export function callNow(twin: string, entry: number, args: Arguments, receiver?: Handle): Result {
  try {
    return call(entry, args, receiver);
  } catch (error) {
    if (!(error instanceof CressetError && error.message.endsWith(CANNOT_WAIT))) throw error;
    throw new CressetError("device", `${error.message}; await ${twin}() instead`);
  }
}

/** The arguments of `full(size, fillValue)`, such that any number makes `float32`, and no dtype hangs on a value. */
export function withFloatFill(args: Arguments): Arguments {
  const floated = (fill: unknown) => (typeof fill === "number" ? asFloat(fill) : fill);
  return args.map((arg, at) => {
    if (isPlainObject(arg)) return { ...arg, fillValue: floated(arg.fillValue) };
    return at === 1 ? floated(arg) : arg;
  });
}

function consume<Answer>(tensor: Tensor, read: (tensor: Tensor) => Answer): Answer {
  try {
    return read(tensor);
  } finally {
    tensor.dispose();
  }
}

/** Writes the arguments to the scratch area, and enters the wasm with their extent. */
function cross<Returned>(
  enter: (entry: number, start: number, end: number) => Returned,
  entry: number,
  args: Arguments,
  receiver: Handle | undefined,
): Returned {
  const start = top;
  try {
    let count = args.length;
    while (count > 0 && args[count - 1] === undefined) count--;
    if (receiver !== undefined) putValue(receiver);
    for (let at = 0; at < count; at++) {
      const arg = args[at];
      if (at === count - 1 && isKeywords(arg)) putKeywords(arg);
      else putValue(arg);
    }
    // Writing any argument has checked this already.
    if (top === start) requireWasm();
    return enter(entry, start, top);
  } finally {
    rewind(start);
  }
}

function isKeywords(arg: unknown): arg is Record<string, unknown> {
  return typeof arg === "object" && arg !== null && !Handle.is(arg) && !Array.isArray(arg) && isPlainObject(arg);
}

/** A call that failed may have had a misspelt keyword, which is then the error to report. */
function explain(error: unknown, entry: number, args: Arguments): unknown {
  requireWasm();
  const last = args.findLast((arg) => arg !== undefined);
  if (isKeywords(last)) {
    const given = Object.fromEntries(Object.entries(last).filter(([, value]) => value !== undefined));
    checkKeywords(core.entryName(entry), given, core.entryKeywords(entry));
  }
  return error;
}
