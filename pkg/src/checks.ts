// The checks of arguments that never reach the op table.

import { CressetError, isPlainObject, wrongArgument } from "./error.js";

/** `value`, which is the argument `name` of `op` and must be a boolean. */
export function checkBoolean(op: string, name: string, value: unknown): boolean {
  if (typeof value !== "boolean") throw wrongArgument(op, name, "a boolean", value);
  return value;
}

/** Refuses anything but a function that has done its work when it returns. */
export function checkSyncFunction(op: string, fn: unknown): void {
  if (typeof fn !== "function") throw wrongArgument(op, "fn", "a function", fn);
  if (Symbol.toStringTag in fn) {
    throw new CressetError("value", `${op}: it ends when fn returns, so fn cannot be async or a generator`);
  }
}

/** Refuses anything but a plain object whose keys are all `known`. */
export function checkKeywords(op: string, options: unknown, known: readonly string[]): void {
  if (!isPlainObject(options)) throw wrongArgument(op, "the options", "a plain object", options);
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  const [nearest] = [...known].sort((a, b) => editDistance(a, unknown) - editDistance(b, unknown));
  const hint = nearest === undefined ? "it takes none" : `the nearest is ${nearest}`;
  throw new CressetError("value", `${op}: there is no keyword ${unknown}; ${hint}`);
}

/**
 * Matches a Python-style call to `names`: arguments by position, then keywords in one last plain object.
 * What is not given is `undefined`.
 */
export function bindArguments<Name extends string>(
  op: string,
  args: readonly unknown[],
  names: readonly Name[],
): Partial<Record<Name, unknown>> {
  const last = args.at(-1);
  const [positional, keywords] = isPlainObject(last) ? [args.slice(0, -1), last] : [args, {}];
  checkKeywords(op, keywords, names);
  if (positional.length > names.length) {
    throw new CressetError("value", `${op}: takes at most ${names.length} arguments, but ${positional.length} came`);
  }
  const bound = { ...keywords } as Partial<Record<Name, unknown>>;
  for (const [at, name] of names.slice(0, positional.length).entries()) {
    if (name in bound) throw new CressetError("value", `${op}: ${name} is given both by position and by keyword`);
    bound[name] = positional[at];
  }
  return bound;
}

function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let row = 0; row < a.length; row++) {
    let [diagonal, left] = [row, row + 1];
    above = above.map((up, column) => {
      if (column > 0) left = Math.min(up + 1, left + 1, diagonal + Number(a[row] !== b[column - 1]));
      diagonal = up;
      return left;
    });
  }
  return above[b.length] ?? 0;
}
