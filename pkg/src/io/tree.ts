// Nested data on its way to and from the wasm. `src/wasm/tree.rs` is the other side.

import { wrap } from "../call.js";
import { CressetError, describe, isPlainObject } from "../error.js";
import { liveSlot } from "../handle.js";
import { Tensor } from "../tensor.js";

/** What a file can hold: tensors, numbers, text and bytes, nested in arrays and plain objects. */
export type Data = null | boolean | number | bigint | string | Uint8Array | Tensor | Data[] | { [key: string]: Data };

/** As `MAX_DEPTH` in `src/io/data.rs`. */
const MOST_LEVELS = 48;

/** The data in a tree from the wasm, where a tensor is a `Uint32Array` of its slot, and a dict is a `Map`. */
export function fromTree(tree: unknown): Data {
  if (tree instanceof Uint32Array) return wrap(tree[0] ?? 0);
  if (Array.isArray(tree)) return tree.map(fromTree);
  if (!(tree instanceof Map)) return tree as Data;
  return Object.fromEntries(Array.from(tree as Map<string, unknown>, ([key, item]) => [key, fromTree(item)]));
}

/** The inverse of {@link fromTree}. It refuses, for `op`, whatever would not come back as it is. */
export function toTree(op: string, value: unknown, path: readonly string[] = []): unknown {
  const refusal = (reason: string) => new CressetError("value", `${op}: ${path.join(".") || "the value"} ${reason}`);
  const inner = (item: unknown, key: string | number) => toTree(op, item, [...path, String(key)]);
  if (path.length > MOST_LEVELS) throw refusal(`is nested more than ${MOST_LEVELS} deep, or holds itself`);
  if (value instanceof Tensor) return Uint32Array.of(liveSlot(op, value));
  if (Array.isArray(value)) return Array.from(value, inner);
  if (isPlainObject(value)) return new Map(Object.entries(value).map(([key, item]) => [key, inner(item, key)]));
  if (typeof value === "bigint" && BigInt.asIntN(64, value) !== value) throw refusal("does not fit in 64 bits");
  // UTF-8 cannot hold half of a pair.
  if ([value, path.at(-1)].some((text) => typeof text === "string" && /\p{Surrogate}/u.test(text)))
    throw refusal("has a lone surrogate");
  const isPlain = value === null || ["boolean", "number", "bigint", "string"].includes(typeof value);
  if (isPlain || value instanceof Uint8Array) return value;
  throw refusal(`is ${describe(value)}, and not a tensor, a number, text, bytes, an array or a plain object`);
}
