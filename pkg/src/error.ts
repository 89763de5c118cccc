// The one error type, and the checks of arguments that never reach the op table.

/** What kind of thing went wrong. */
export type ErrorCode =
  | "shape"
  | "dtype"
  | "index"
  | "value"
  | "device"
  | "autograd"
  | "format"
  | "io"
  | "disposed"
  | "unsupported"
  | "out-of-memory"
  | "device-lost";

/** Every error that cresset raises. Its message names the op, the rule it enforces and what came instead. */
export class CressetError extends Error {
  override readonly name = "CressetError";
  /** What kind of thing went wrong. */
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

/** Whether `value` is an object literal, as keywords and dicts are. It may come from another realm. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** `value` as an error message names it. */
export function describe(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return `an array of ${value.length} items`;
  if (isPlainObject(value)) return `an object with the keys {${Object.keys(value).join(", ")}}`;
  if (value instanceof Promise) return "a promise (is an await missing?)";
  return `an instance of ${value.constructor.name}`;
}

/** The error for the argument `name` of `op`, which is `value` and should be `wanted`. */
export function wrongArgument(op: string, name: string, wanted: string, value: unknown): CressetError {
  return new CressetError("value", `${op}: ${name} must be ${wanted}, not ${describe(value)}`);
}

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
