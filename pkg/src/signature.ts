// A signature as data. From one list come the types, the defaults and the checks of a call's arguments.

import { bindArguments } from "./checks.js";
import { CressetError, wrongArgument } from "./error.js";
import { Generator } from "./random.js";
import { isTensor, type Tensor } from "./tensor.js";
import type { Device, DType } from "./types.js";

/** The values that an argument may have. */
export interface Kind<Value> {
  /** Those values in words, for an error's message. */
  wanted: string;
  admits: (value: unknown) => value is Value;
}

/** An argument: its name, its kind, and its default unless it is required. `undefined` leaves that to Rust. */
export type Field = readonly [name: string, kind: Kind<unknown>, fallback?: unknown];
/** Arguments in PyTorch's order. */
export type Signature = readonly Field[];

type ValueOf<Of extends Field> = Of[1] extends Kind<infer Value> ? Value : never;

/** A value for every argument. */
export type Bound<Of extends Signature> = { [Each in Of[number] as Each[0]]: ValueOf<Each> };

/** The arguments as keywords. */
export type Keywords<Of extends Signature> = Merged<
  {
    [Each in Of[number] as Each["length"] extends 2 ? Each[0] : never]: ValueOf<Each>;
  } & { [Each in Of[number] as Each["length"] extends 2 ? never : Each[0]]?: ValueOf<Each> }
>;

/** An intersection as one type. Otherwise, where no keyword is required, any value at all would pass for keywords. */
type Merged<Parts> = { [Key in keyof Parts]: Parts[Key] };

/** Every way to call: some arguments by position, then the rest as keywords. */
export type Arguments<Of extends Signature, Before extends unknown[] = []> = Of extends readonly [
  infer First extends Field,
  ...infer Rest extends Signature,
]
  ? | (First["length"] extends 2 ? [...Before, Keywords<Of>] : Before | [...Before, Keywords<Of>])
    | Arguments<Rest, [...Before, ValueOf<First>]>
  : Before;

/** Matches the arguments of a call of `op` to its signature, checks them, and fills in the defaults. */
export function bind<Of extends Signature>(op: string, signature: Of, args: readonly unknown[]): Bound<Of> {
  const names = signature.map(([name]) => name);
  const given = bindArguments(op, args, names);
  const bound = signature.map((field) => {
    const [name, kind, fallback] = field;
    const value = given[name] === undefined ? fallback : given[name];
    if (value === undefined && field.length < 3)
      throw new CressetError("value", `${op}: the argument ${name} is missing`);
    return [name, value === undefined ? value : checked(op, name, kind, value)];
  });
  return Object.fromEntries(bound) as Bound<Of>;
}

/** `value`, which is the argument `name` of `op` and must be of that kind. */
export function checked<Value>(op: string, name: string, kind: Kind<Value>, value: unknown): Value {
  if (!kind.admits(value)) throw wrongArgument(op, name, kind.wanted, value);
  return value;
}

/** The kind of whatever passes `test`. */
/* @__NO_SIDE_EFFECTS__ */
export function kind<Value>(wanted: string, test: (value: unknown) => boolean): Kind<Value> {
  return { wanted, admits: (value): value is Value => test(value) };
}

/* @__NO_SIDE_EFFECTS__ */
export function either<First, Second>(first: Kind<First>, second: Kind<Second>): Kind<First | Second> {
  return kind(`${first.wanted} or ${second.wanted}`, (value) => first.admits(value) || second.admits(value));
}

/* @__NO_SIDE_EFFECTS__ */
export function listOf<Item>(item: Kind<Item>): Kind<readonly Item[]> {
  return kind(`an array, each item ${item.wanted}`, (value) => Array.isArray(value) && value.every(item.admits));
}

/* @__NO_SIDE_EFFECTS__ */
export function oneOf<const Word extends string>(...words: Word[]): Kind<Word> {
  const wanted = `one of ${words.map((word) => `"${word}"`).join(", ")}`;
  return kind(wanted, (value) => words.includes(value as Word));
}

/** The kind of an iterable, whose items are for its user to check. */
/* @__NO_SIDE_EFFECTS__ */
export function iterable<Item>(wanted: string): Kind<Iterable<Item>> {
  return kind(wanted, (value) => Symbol.iterator in Object(value));
}

/** The kind of any iterable but a tensor, whose rows would pass for items. */
/* @__NO_SIDE_EFFECTS__ */
export function collection<Item>(wanted: string): Kind<Iterable<Item>> {
  return kind(wanted, (value) => Symbol.iterator in Object(value) && !isTensor(value));
}

/** The kind of any function. Only the compiler checks what it takes and gives. */
/* @__NO_SIDE_EFFECTS__ */
export function callable<Fn>(): Kind<Fn> {
  return kind("a function", (value) => typeof value === "function");
}

export const nothing = kind<null>("null", (value) => value === null);

/* @__NO_SIDE_EFFECTS__ */
export function orNull<Value>(of: Kind<Value>): Kind<Value | null> {
  return either(of, nothing);
}

export const flag = kind<boolean>("a boolean", (value) => typeof value === "boolean");
export const real = kind<number>("a number", (value) => typeof value === "number");
export const probability = kind<number>(
  "a number from 0 to 1",
  (value) => real.admits(value) && value >= 0 && value <= 1,
);
export const integer = kind<number>("an integer", Number.isSafeInteger);
export const count = kind<number>("a whole number", (value) => integer.admits(value) && value >= 0);
export const positive = kind<number>("a positive integer", (value) => integer.admits(value) && value > 0);
/** One number for all dimensions, or one for each. */
export const sizes = either(count, listOf(count));
export const tensor = kind<Tensor>("a tensor", isTensor);
export const maybeTensor = orNull(tensor);
export const generator = orNull(kind<Generator>("a Generator", (value) => value instanceof Generator));

/** Where a module's parameters are made. The factory that makes them checks the words. */
export const PLACE = [
  ["device", orNull(kind<Device>("a device", (value) => typeof value === "string")), null],
  ["dtype", orNull(kind<DType>("a dtype", (value) => typeof value === "string")), null],
] as const;

/** `value` for each of `length` dimensions. */
export function perDimension(op: string, name: string, value: number | readonly number[], length: number): number[] {
  if (typeof value === "number") return Array<number>(length).fill(value);
  if (value.length !== length) throw wrongArgument(op, name, `a number, or an array of ${length}`, value);
  return [...value];
}
