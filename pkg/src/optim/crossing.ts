// How hyperparameters and lists of tensors reach the rules in Rust: as trees with PyTorch's names, and as slots.

import { fromTree, toTree } from "../io/tree.js";
import { camelCase, snakeCase } from "../spelling.js";
import { type Tensor, tensorSlot } from "../tensor.js";
import { renamed } from "./state.js";

/** Those of the settings `names` that are given, for `op`. Rust checks their values. */
export function encoded(op: string, settings: object, names: readonly string[] = Object.keys(settings)): unknown {
  const given = names
    .map((name) => [name, Reflect.get(settings, name)] as const)
    .filter(([, value]) => value !== undefined);
  return new Map(given.map(([name, value]) => [snakeCase(name), toTree(op, value, [name])]));
}

/** The settings that Rust gave. */
export function decoded(tree: unknown): Record<string, unknown> {
  return renamed(fromTree(tree) as object, camelCase);
}

/** The slots of the parameters that `op` is about to use. */
export function slotsOf(op: string, params: Iterable<Tensor>): Uint32Array {
  return Uint32Array.from(params, (param) => tensorSlot(op, "each parameter", param));
}
