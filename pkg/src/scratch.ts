// Writes an op's arguments into the wasm's scratch area, for `src/wasm/decode.rs` to read.
//
// Each item is two doubles, a tag and a payload. The area is a stack: a call that a getter or a hook makes in the
// middle of another starts at `top`.

import * as core from "../generated/core.js";
import { describe } from "./error.js";
import { Handle } from "./handle.js";
import { Slice, Subscript } from "./indexing.js";
import { requireWasm } from "./loader.js";
import { Float, isInt } from "./types.js";

/** Keep in step with `Tag` in `src/wasm/decode.rs`. */
const enum Tag {
  Null,
  Bool,
  Int,
  Float,
  /** The upper 32 bits of an integer. An `Int` with the lower 32 follows. */
  Wide,
  /** The number of a string that the op table knows. */
  Word,
  Handle,
  /** A count of the items that follow; likewise the next three. */
  List,
  Subscript,
  /** Any other string, as one `Int` for each UTF-16 unit. */
  Text,
  /** The description, spelt like `Text`, of something that no op takes. */
  Foreign,
  /** Start, stop and step follow. */
  Slice,
  /** The number of a parameter's name. Its value follows. */
  Keyword,
}

const LEAST_CELLS = 1024;

let cells = /* @__PURE__ */ new Float64Array();
/** Where the next item goes. */
export let top = 0;

/** Strings cross once, and by number after that. */
const words = /* @__PURE__ */ new Map<string, number>();

/** Forgets the items from `position` on. */
export function rewind(position: number): void {
  top = position;
}

export function putValue(value: unknown): void {
  if (typeof value === "object" && value !== null) {
    if (Handle.is(value)) put(Tag.Handle, Handle.slotOf(value));
    else putObject(value);
  } else if (typeof value === "number") {
    put(isInt(value) ? Tag.Int : Tag.Float, value);
  } else {
    putPrimitive(value);
  }
}

export function putKeywords(options: Record<string, unknown>): void {
  for (const name of Object.keys(options)) {
    const value = options[name];
    if (value === undefined) continue;
    put(Tag.Keyword, wordNumber(name));
    putValue(value);
  }
}

function putPrimitive(value: unknown): void {
  if (value === null || value === undefined) put(Tag.Null, 0);
  else if (typeof value === "boolean") put(Tag.Bool, Number(value));
  else if (typeof value === "string") putString(value);
  else if (typeof value !== "bigint") putText(Tag.Foreign, describe(value));
  else if (BigInt.asIntN(64, value) !== value) putText(Tag.Foreign, `${value}, which overflows int64,`);
  else {
    put(Tag.Wide, Number(value >> 32n));
    put(Tag.Int, Number(BigInt.asUintN(32, value)));
  }
}

function putObject(value: object): void {
  if (Array.isArray(value)) putList(Tag.List, value);
  else if (value instanceof Subscript) putList(Tag.Subscript, value.parts);
  else if (value instanceof Slice) putList(Tag.Slice, [value.start, value.stop, value.step]);
  else if (value instanceof Float) put(Tag.Float, value.valueOf());
  else putText(Tag.Foreign, describe(value));
}

function putList(tag: Tag, items: readonly unknown[], isInner = false): void {
  const { length } = items;
  put(tag, length);
  for (let at = 0; at < length; at++) {
    const item = items[at];
    // No op takes more than a list of lists, and refusing the rest here bounds the recursion.
    if (!Array.isArray(item)) putValue(item);
    else if (isInner) putText(Tag.Foreign, "a deeply nested array");
    else putList(Tag.List, item, true);
  }
}

function putString(text: string): void {
  const number = wordNumber(text);
  if (number === 0) putText(Tag.Text, text);
  else put(Tag.Word, number);
}

function putText(tag: Tag, text: string): void {
  put(tag, text.length);
  for (let at = 0; at < text.length; at++) put(Tag.Int, text.charCodeAt(at));
}

/** 0 for a string that is no parameter's name or choice. Those are not remembered, so the map stays small. */
function wordNumber(text: string): number {
  let number = words.get(text);
  if (number === undefined) {
    requireWasm();
    number = core.wordNumber(text);
    if (number !== 0) words.set(text, number);
  }
  return number;
}

function put(tag: Tag, payload: number): void {
  // When the wasm's memory grows, a view of it either stays good or becomes empty, which this one test also notices.
  if (top >= cells.length) renew();
  cells[top] = tag;
  cells[top + 1] = payload;
  top += 2;
}

function renew(): void {
  const memory = requireWasm();
  const length = Math.max(LEAST_CELLS, 2 * top);
  const address = core.reserveScratch(length);
  cells = new Float64Array(memory.buffer, address, length);
}
