// Handles, and the three ways that one ends: `dispose`, the end of its scope, or the garbage collector.
//
// A handle is the only holder of the number of a slot in the wasm's table (`src/wasm/slots.rs`). It forgets the number
// when it frees the slot, so it can never reach what the slot holds next.

/// <reference lib="esnext.disposable" preserve="true" />

import * as core from "../generated/core.js";
import { CressetError } from "./error.js";

/** Proves to a constructor that its slot comes from the wasm. */
export const FROM_WASM = Symbol();

/** What the end of its scope does to a handle. */
export const enum Fate {
  /** Disposes it, unless the scope returns it. */
  Ordinary,
  /** Nothing. */
  Kept,
  /** Nothing while it is some tensor's `grad`. */
  Gradient,
  /** It has outlived its scopes only by being a `grad`, and ends when it stops being one. */
  SparedGradient,
}

const HANDLES_PER_HEADROOM_CHECK = 64;
let untilHeadroomCheck = 0;

/** Something that lives in the wasm's memory, which the garbage collector cannot see. */
export abstract class Handle {
  #slot: number;
  #isWatched = false;
  /** @internal */
  fate = Fate.Ordinary;

  /** Only cresset makes handles. For a tensor, call `torch.tensor`. */
  constructor(proof: typeof FROM_WASM, slot: number) {
    if ((proof as unknown) !== FROM_WASM) {
      throw new CressetError(
        "value",
        `${new.target.name} has no public constructor; torch.tensor(data) makes a tensor`,
      );
    }
    this.#slot = slot;
    nursery.add(this);
    if (--untilHeadroomCheck > 0) return;
    untilHeadroomCheck = HANDLES_PER_HEADROOM_CHECK;
    core.keepHeadroom();
  }

  /** Frees this handle now. Views and graphs that need its storage keep it. Disposing twice is harmless. */
  dispose(): void {
    const slot = this.#slot;
    if (slot === 0) return;
    this.#slot = 0;
    // A registration that can be withdrawn costs twice as much, so the collector still frees the emptied slot.
    if (this.#isWatched) core.vacate(slot);
    else core.release(slot);
  }

  /** Makes `using` call {@link dispose}. */
  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal A check that no copy or proxy of a handle passes. */
  static is(value: object): value is Handle {
    return #slot in value;
  }

  /** @internal Its slot, or 0 once it is disposed. */
  static slotOf(handle: Handle): number {
    return handle.#slot;
  }

  /** @internal Has the garbage collector free the slot if the handle becomes unreachable. */
  static watch(handle: Handle): void {
    if (handle.#isWatched || handle.#slot === 0) return;
    handle.#isWatched = true;
    collector.register(handle, handle.#slot);
  }
}

/** The slot of a handle that `op` is about to use. */
export function liveSlot(op: string, handle: Handle): number {
  if (!Handle.is(handle)) throw new CressetError("value", `${op}: a copy or a proxy cannot stand for a tensor`);
  const slot = Handle.slotOf(handle);
  if (slot !== 0) return slot;
  throw new CressetError("disposed", `${op}: the tensor was disposed, by dispose() or at the end of its scope`);
}

/** Holds a slot for each handle that it watches, and a function for each witness. */
const collector = /* @__PURE__ */ new FinalizationRegistry<number | (() => void)>((held) => {
  if (typeof held === "number") core.release(held);
  else held();
});

/** Calls `then` once `witness` is collected, in the task that frees the slots of the handles that died with it. */
export function afterCollection(witness: object, then: () => void): void {
  watchYoungHandles();
  collector.register(witness, then);
}

const LEAST_CAPACITY = 1024;

/** The handles made in one scope. */
export class Nursery {
  handles: Handle[] = [];
  #capacity = LEAST_CAPACITY;

  add(handle: Handle): void {
    if (this.handles.push(handle) < this.#capacity) return;
    this.handles = this.handles.filter((held) => Handle.slotOf(held) !== 0);
    this.#capacity = Math.max(LEAST_CAPACITY, 2 * this.handles.length);
  }
}

/**
 * The handles made outside any scope. Registering one with the collector costs as much as a small op, and finalizers
 * never interrupt running code, so it waits for the next microtask: by then most are disposed.
 */
class Outside extends Nursery {
  override add(handle: Handle): void {
    if (this.handles.length === 0) void Promise.resolve().then(watchYoungHandles);
    super.add(handle);
  }
}

export const outside: Nursery = /* @__PURE__ */ new Outside();
/** Where new handles go: to the innermost open scope, or else {@link outside}. */
export let nursery = outside;

export function setNursery(next: Nursery): void {
  nursery = next;
}

function watchYoungHandles(): void {
  for (const handle of outside.handles) Handle.watch(handle);
  outside.handles = [];
}
