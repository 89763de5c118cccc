// What goes between Python's square brackets, spelt for `get` and `set`.

import { shapeOf, type TensorData, tensor } from "./create.js";
import { CressetError, wrongArgument } from "./error.js";
import type { Tensor } from "./tensor.js";
import type { Int } from "./types.js";

/**
 * One part of an index: a position; a slice such as `"1:3"`, `"::2"` or `slice(a, b)`; `null` for a new dimension;
 * `"..."`; or positions or a mask, as a tensor or an array.
 */
export type Index = Int | string | Slice | null | Tensor | boolean | IndexArray;
type IndexArray = readonly (Int | boolean | IndexArray)[];

type SliceBound = Int | null;

/** What {@link slice} makes. */
export class Slice {
  constructor(
    readonly start: SliceBound,
    readonly stop: SliceBound,
    readonly step: SliceBound,
  ) {}
}

/** Python's `slice`, for computed bounds: `x.get(slice(i, i + 4))`. With one argument, that is the stop. */
export function slice(...bounds: [stop: SliceBound] | [start: SliceBound, stop: SliceBound, step?: SliceBound]): Slice {
  const [start, stop, step] = bounds.length === 1 ? [null, ...bounds] : bounds;
  const checked = (name: string, bound: unknown = null) => {
    if (bound === null || typeof bound === "bigint") return bound;
    // The sum turns -0, which would cross as a float, into 0.
    if (Number.isSafeInteger(bound)) return (bound as number) + 0;
    throw wrongArgument("slice", name, "an integer or null", bound);
  };
  return new Slice(checked("start", start), checked("stop", stop), checked("step", step));
}

/** A whole index, as it crosses into the wasm: its strings are parsed, and its arrays have become tensors. */
export class Subscript {
  readonly parts: unknown[] = [];
  readonly #temporaries: Tensor[] = [];

  /** Calls `use` with the subscript for `indices`. */
  static lend<Result>(op: string, indices: readonly unknown[], use: (subscript: Subscript) => Result): Result {
    const subscript = new Subscript();
    try {
      for (const index of indices) subscript.parts.push(subscript.#convert(op, index));
      return use(subscript);
    } finally {
      for (const temporary of subscript.#temporaries) temporary.dispose();
    }
  }

  #convert(op: string, index: unknown): unknown {
    if (index === undefined) throw new CressetError("index", `${op}: undefined is not an index; null adds a dimension`);
    if (typeof index === "string") return index === "..." ? index : parseSlice(op, index);
    if (typeof index !== "boolean" && !Array.isArray(index)) return index;
    const leaves: unknown[] = [index].flat(shapeOf(index).length);
    const isMask = leaves.length > 0 && leaves.every((leaf) => typeof leaf === "boolean");
    if (!isMask && !leaves.every((leaf) => typeof leaf === "bigint" || Number.isSafeInteger(leaf))) {
      throw new CressetError("index", `${op}: an array in an index must hold only integers or only booleans`);
    }
    const made = tensor(index as TensorData, { dtype: isMask ? "bool" : "int64" });
    this.#temporaries.push(made);
    return made;
  }
}

function parseSlice(op: string, text: string): Slice {
  const match = /^ *(-?\d+)? *: *(-?\d+)? *(?:: *(-?\d+)? *)?$/.exec(text);
  if (!match) throw new CressetError("index", `${op}: "${text}" is not a slice such as "1:3" or "::2", nor "..."`);
  // Any integer of up to 15 digits is a safe one.
  const bound = (digits?: string) =>
    digits === undefined ? null : digits.length < 16 ? Number(digits) : BigInt(digits);
  return new Slice(bound(match[1]), bound(match[2]), bound(match[3]));
}
