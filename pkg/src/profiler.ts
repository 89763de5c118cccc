// `torch.profiler`. The events are those of `src/profiler/event.rs`, read from the trace.

import * as core from "../generated/core.js";
import { checkSyncFunction } from "./checks.js";
import { wrongArgument } from "./error.js";
import { requireWasm } from "./loader.js";
import { type Tensor, tensorSlot } from "./tensor.js";
import type { Device, DType } from "./types.js";

/** A tensor as it was at one moment, without its values. */
export interface TensorInfo {
  dtype: DType;
  device: Device;
  shape: number[];
  stride: number[];
  storageOffset: number;
  /** Within one profile, tensors have the same number here if they share their storage. */
  storage: number;
  storageBytes: number;
  version: number;
  requiresGrad: boolean;
  /** The node that its gradient goes to, if it has one yet. */
  node: number | null;
}

/** What each floor knows of its events. `docs/profiler.md` describes the fields. */
export type EventDetails =
  | { kind: "scope" }
  | { kind: "mark"; tensors: TensorInfo[] }
  | { kind: "op"; layers: string[]; inputs: TensorInfo[]; outputs: TensorInfo[] }
  | { kind: "node"; node: number; next: number[] }
  | { kind: "backward"; node: number }
  | { kind: "kernel" }
  | { kind: "dispatch"; shader: number; fused: number[]; gpu: { start: number; end: number } | null }
  | { kind: "submit" }
  | { kind: "read" }
  | { kind: "memory"; device: Device; block: number; bytes: number; allocatedBytes: number };

/** Something that happened on one floor. Times are in microseconds since the profile began. */
export type Event = EventDetails & {
  name: string;
  /** The index of the event that it is part of. */
  parent: number | null;
  start: number;
  duration: number;
};

/** What {@link profile} saw. */
export interface Profile {
  /** In the order in which they began. */
  readonly events: Event[];
  /** The WGSL of each shader that was dispatched. */
  readonly shaders: string[];
  /** How many events came after the limit of 250,000, and were left out. */
  readonly dropped: number;
  /** A row for each op, kernel, node and scope, with those that took the most time of their own first. */
  table(): string;
  /** JSON for Perfetto. */
  chromeTrace(): string;
}

interface Trace extends Pick<Profile, "shaders" | "dropped"> {
  traceEvents: { name: string; ts: number; dur: number; args?: Partial<Event> }[];
}

/**
 * Records all that cresset does until `fn`, which may be `async`, is done. If kernels went to the GPU this is a read:
 * it waits for them, and reports their errors.
 */
export async function profile(fn: () => unknown): Promise<Profile> {
  if (typeof fn !== "function") throw wrongArgument("profile", "fn", "a function", fn);
  requireWasm();
  core.startProfiler();
  try {
    await fn();
  } catch (error) {
    core.discardProfiler();
    throw error;
  }
  const [table, trace] = await core.stopProfiler();
  const { traceEvents, shaders, dropped } = JSON.parse(trace) as Trace;
  const events = traceEvents.flatMap(({ name, ts, dur, args }) =>
    args?.kind ? [{ name, start: ts, duration: dur, ...args } as Event] : [],
  );
  return { events, shaders, dropped, table: () => table, chromeTrace: () => trace };
}

/** Calls `fn`, whose events a profile shows under `name`, and returns what it returns. `fn` cannot be `async`. */
export function recordFunction<Result>(name: string, fn: () => Result): Result {
  checkSyncFunction("recordFunction", fn);
  return core.recordFunction(checkName("recordFunction", name), fn) as Result;
}

/** Notes this moment in the profile, if one is being recorded, with the state of `tensors`. */
export function mark(name: string, ...tensors: Tensor[]): void {
  const slots = Uint32Array.from(tensors, (tensor) => tensorSlot("mark", "what follows the name", tensor));
  core.profilerMark(checkName("mark", name), slots);
}

function checkName(op: string, name: unknown): string {
  if (typeof name !== "string") throw wrongArgument(op, "name", "a string", name);
  requireWasm();
  return name;
}
