// How lists of tensors cross to Rust, and how Rust calls JavaScript with them.

import * as core from "../../generated/core.js";
import { wrap } from "../call.js";
import { isTensor, type Tensor, tensorSlot } from "../tensor.js";

/** Takes and gives slots that the receiver owns, with 0 for no tensor. `src/wasm/callback.rs` is the other side. */
type Callback = (slots: Uint32Array, flags?: Uint8Array) => Uint32Array;

/** Lets Rust call `fn` on behalf of `op`. */
export function callback(op: string, fn: (tensors: Tensor[], flags?: Uint8Array) => readonly unknown[]): Callback {
  return (slots, flags) => optionalSlots(op, "each result", fn(Array.from(slots, wrap), flags)).map(core.duplicate);
}

/** `value` if it is an array, and otherwise an array of it. */
export function asArray<Item>(value: Item | readonly Item[]): readonly Item[] {
  return Array.isArray(value) ? (value as Item[]) : [value as Item];
}

/** The slots of the argument `name` of `op`: a tensor or an array of them. */
export function tensorSlots(op: string, name: string, tensors: unknown): Uint32Array {
  return Uint32Array.from(asArray(tensors), (item) => tensorSlot(op, name, item));
}

/** Like {@link tensorSlots}, with 0 for each `null`. */
export function optionalSlots(op: string, name: string, tensors: unknown): Uint32Array {
  return Uint32Array.from(asArray(tensors), (item) =>
    item === null || item === undefined ? 0 : tensorSlot(op, name, item),
  );
}

/** A list of values with a gap for each tensor, so that only Rust holds those meanwhile. */
export class Template {
  static readonly #GAP = Symbol();
  readonly #values: readonly unknown[];

  constructor(values: readonly unknown[]) {
    this.#values = values.map((value) => (isTensor(value) ? Template.#GAP : value));
  }

  get length(): number {
    return this.#values.length;
  }

  /**
   * The list, with each gap filled by an item that is removed from the front of `items`. If `other` is given, it stands
   * for each value that was no tensor.
   */
  fill(items: unknown[], other?: null | false): unknown[] {
    return this.#values.map((value) => (value === Template.#GAP ? items.shift() : other === undefined ? value : other));
  }

  /** Those of `items` that stand where the gaps are. */
  pick(items: readonly unknown[]): unknown[] {
    return items.filter((_, at) => this.#values[at] === Template.#GAP);
  }
}
