// The one error type, and how its messages name a value.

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
