// The files in `tests/files`, and what Python reads from them. `write_samples.py` there writes both.

import * as torch from "cresset";
import { equal, ok } from "./harness.js";

/**
 * @typedef {{ dtype: string, shape: number[], stride: number[] | null, requiresGrad: boolean,
 *   elements: string }} Layout
 * @typedef {["plain", unknown] | ["int", string] | ["float", string] | ["bytes", string] | ["tensor", Layout]} Leaf
 * @typedef {Leaf | ["list", unknown[]] | ["dict", [string, unknown][]]} Description
 * @typedef {{ code: torch.ErrorCode, message: string }} Refusal
 * @typedef {{ loads: Record<string, unknown>, refusals: Record<string, Refusal> }} Expected
 */

/**
 * A `file:` URL in Node, and an `http:` one in a page.
 * @param {string} path
 */
export const urlOf = (path) => new URL(`../files/${encodeURI(path)}`, import.meta.url);

/** @param {string} path */
export async function bytesOf(path) {
  const url = urlOf(path);
  if (url.protocol === "file:") return new Uint8Array(process.getBuiltinModule("node:fs").readFileSync(url));
  return new Uint8Array(await (await fetch(url)).arrayBuffer());
}

/** @type {unknown} */
const parsed = JSON.parse(new TextDecoder().decode(await bytesOf("expected.json")));
export const { loads, refusals } = /** @type {Expected} */ (parsed);

/** @param {ArrayBufferView} array */
function hex(array) {
  return Array.from(new Uint8Array(array.buffer), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * Checks loaded data against its description.
 * @param {unknown} actual
 * @param {unknown} description
 * @param {torch.Device} device
 * @returns {Promise<void>}
 */
export async function matches(actual, description, device) {
  const [tag, content] = /** @type {Description} */ (description);
  if (tag === "plain") equal(actual, content);
  else if (tag === "float") equal(actual, Number(content));
  else if (tag === "int") equal(actual, Number.isSafeInteger(Number(content)) ? Number(content) : BigInt(content));
  else if (tag === "bytes") equal(actual instanceof Uint8Array && hex(actual), content);
  else if (tag === "tensor") {
    ok(torch.isTensor(actual) && actual.device === device, `${String(actual)} is not a tensor on the ${device}`);
    const { dtype, shape, requiresGrad } = actual;
    const stride = actual.numel() > 0 ? actual.stride() : null;
    equal({ dtype, shape, stride, requiresGrad, elements: hex(await actual.toTypedArray()) }, content);
  } else {
    const entries = new Map(tag === "list" ? Object.entries(content) : content);
    ok(Object.getPrototypeOf(actual) === (tag === "list" ? Array : Object).prototype, `it is not a ${tag}`);
    const found = Object.entries(/** @type {Record<string, unknown>} */ (actual));
    equal(found.map(([key]) => key).sort(), [...entries.keys()].sort());
    for (const [key, item] of found) await matches(item, entries.get(key), device);
  }
}
