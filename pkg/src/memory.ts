// What the allocators hold, and how forgotten tensors get collected.
//
// The garbage collector sees only the small handles, so it feels no need to run, and its finalizers wait for a task,
// which a loop of awaited CPU reads never yields to. So a read that finds memory has grown provokes both.

import * as core from "../generated/core.js";
import { afterCollection } from "./handle.js";
import { requireWasm } from "./loader.js";
import { type Device, deviceNumber } from "./types.js";

/** What one device's caching allocator holds. */
export interface MemoryStats {
  /** Bytes in the blocks that live tensors use. */
  allocatedBytes: number;
  /** Bytes taken from the system: those allocated, and those cached for reuse. */
  reservedBytes: number;
  /** The most that `allocatedBytes` has been. */
  peakAllocatedBytes: number;
  /** How many times the cache had no block, and asked the system or the driver. */
  driverAllocations: number;
}

/** What the allocator of `device` holds. */
export function memoryStats(device: Device = "cpu"): MemoryStats {
  requireWasm();
  return core.memoryStats(deviceNumber("memoryStats", device)) as MemoryStats;
}

/** Less would make for more collections, each of which takes some milliseconds. */
const TOLERATED_GROWTH = 160 << 20;
/** Engines count an `ArrayBuffer` as pressure, though one that is never touched takes no real memory. */
const BALLAST_BYTES = 128 << 20;
/** Each attempt advances an incremental collection by a step. V8 has been seen to need 26. */
const MOST_ATTEMPTS = 64;
/** A collection and its finalizers each take a task. Ballast that came between them would start a second one. */
const TASKS_PER_ATTEMPT = 3;

/** The least footprint since the last full collection. */
let floor = 0;
let collecting: Promise<void> | undefined;
/** Objects that have been held long enough to be old, so that only a full collection finds them dead. Oldest first. */
const elders: object[] = [{}, {}];

/** Gives a promise to await if memory has grown enough for a collection to be worth its time. */
export function relievePressure(): Promise<void> | undefined {
  const footprint = core.footprint();
  floor = Math.min(floor, footprint);
  if (footprint - floor > TOLERATED_GROWTH) collecting ??= collect();
  return collecting;
}

async function collect(): Promise<void> {
  await untilCollected([{}]);
  // That may have been a collection of young objects alone. Only what survives a full one counts as in use.
  if (core.footprint() - floor > TOLERATED_GROWTH / 8) {
    elders.push({});
    await untilCollected(elders);
    floor = core.footprint();
  }
  collecting = undefined;
}

/** Lets go of the first of `witnesses`, and provokes collections until one finds it dead. */
async function untilCollected(witnesses: object[]): Promise<void> {
  const seen = { collection: false };
  afterCollection(witnesses.shift() ?? {}, () => (seen.collection = true));
  for (let task = 0; task < MOST_ATTEMPTS * TASKS_PER_ATTEMPT && !seen.collection; task++) {
    if (task % TASKS_PER_ATTEMPT === 0) addBallast();
    await nextTask();
  }
}

function addBallast(): void {
  try {
    new ArrayBuffer(BALLAST_BYTES);
  } catch {
    // An engine refuses only after it has collected, which is all that was wanted.
  }
}

/** Timers are throttled, and in Node a message port would keep the process alive. */
function nextTask(): Promise<unknown> {
  return new Promise((resolve) => {
    if ("setImmediate" in globalThis) return void setImmediate(resolve);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = resolve;
    port2.postMessage(null);
  });
}
