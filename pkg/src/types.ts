// The small types that signatures are written in: dtypes, devices and numbers.

import { CressetError, describe, wrongArgument } from "./error.js";

/** In the order of Rust's `DType`, by whose numbers they cross. */
const DTYPES = [
  "bool",
  "uint8",
  "int8",
  "int16",
  "int32",
  "int64",
  "float16",
  "bfloat16",
  "float32",
  "float64",
] as const;
const DEVICES = ["cpu", "gpu"] as const;

/** The type of a tensor's elements. */
export type DType = (typeof DTYPES)[number];
/** Where a tensor's elements are stored and computed. */
export type Device = (typeof DEVICES)[number];

/** A Python int: a safe integer or a `BigInt`. */
export type Int = number | bigint;
/** A Python int or float. */
export type Real = number | bigint | Float;
/** A Python bool, int or float. */
export type Scalar = Real | boolean;

/** What {@link asFloat} makes. */
export class Float {
  readonly #value: number;

  constructor(value: number) {
    this.#value = value;
  }

  valueOf(): number {
    return this.#value;
  }
}

/**
 * The operand `2.0`, which JavaScript cannot tell from `2`. It matters beside an integer tensor:
 * `bytes.sub(128)` wraps around in `uint8`, and `bytes.sub(asFloat(128))` is `float32`.
 */
export function asFloat(value: number): Float {
  if (typeof value !== "number") throw wrongArgument("asFloat", "value", "a number", value);
  return new Float(value);
}

/** Whether `value`, as an operand, is a Python int. */
export function isInt(value: unknown): value is Int {
  return typeof value === "bigint" || (Number.isSafeInteger(value) && !Object.is(value, -0));
}

/** The dtype that Rust knows by `number`. */
export function dtypeFromNumber(number: number): DType {
  return DTYPES[number] as DType;
}

/** The number by which Rust knows a dtype. */
export function dtypeNumber(op: string, dtype: unknown): number {
  return positionAmong(op, "dtype", DTYPES, dtype);
}

/** The number by which Rust knows a device. */
export function deviceNumber(op: string, device: unknown): number {
  return positionAmong(op, "device", DEVICES, device);
}

function positionAmong(op: string, kind: "dtype" | "device", words: readonly unknown[], word: unknown): number {
  const number = words.indexOf(word);
  if (number >= 0) return number;
  throw new CressetError(kind, `${op}: ${describe(word)} is not a ${kind}; use one of ${words.join(", ")}`);
}
