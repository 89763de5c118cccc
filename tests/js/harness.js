// What a file in `cases/` needs. Each case runs in Node on the CPU, and in Chromium on the CPU and the GPU.
//
// To add tests, add a file there: the runners import every one.

import * as torch from "cresset";

/** @typedef {{ device: torch.Device }} Context It doubles as the options of a factory: `torch.ones([2], on)`. */
/** @typedef {{ name: string, body: (on: Context) => unknown, only?: torch.Device, inBrowser?: true }} Case */

/** @type {Case[]} */
const registered = [];

/**
 * Declares a case, for both devices unless `only` names one, and for Node too unless it is `inBrowser`.
 * @param {string} name
 * @param {Case["body"]} body
 * @param {Pick<Case, "only" | "inBrowser">} options
 */
export function test(name, body, options = {}) {
  registered.push({ name, body, ...options });
}

/**
 * Declares a case for the GPU alone.
 * @param {string} name
 * @param {Case["body"]} body
 */
export function testOnGpu(name, body) {
  test(name, body, { only: "gpu" });
}

/**
 * Imports a file of `cases/`, once, and gives the cases that it declares.
 * @param {string} file
 */
export async function load(file) {
  await import(`./cases/${file}`);
  return registered.splice(0);
}

/** @param {unknown} value */
function show(value) {
  return JSON.stringify(value, (_, /** @type {unknown} */ part) => {
    if (ArrayBuffer.isView(part)) return [part.constructor.name, .../** @type {Uint8Array} */ (part)];
    if (typeof part === "bigint") return `${part}n`;
    if (Object.is(part, -0)) return "-0";
    if (part instanceof torch.Tensor) throw new Error("compare a tensor with `holds`, or its handle with ===");
    return part === undefined || (typeof part === "number" && !Number.isFinite(part)) ? String(part) : part;
  });
}

/**
 * @param {unknown} condition
 * @param {string} message
 * @returns {asserts condition}
 */
export function ok(condition, message = "the condition is false") {
  if (!condition) throw new Error(message);
}

/**
 * Compares plain data: primitives, arrays, typed arrays and objects of those.
 * @param {unknown} actual
 * @param {unknown} expected
 */
export function equal(actual, expected) {
  ok(show(actual) === show(expected), `got ${show(actual)}, expected ${show(expected)}`);
}

/**
 * Checks a tensor's shape and values: exactly, or each within `tolerance × (1 + |expected|)`.
 * @param {torch.Tensor | null | undefined} tensor
 * @param {torch.Nested} expected
 */
export async function holds(tensor, expected, tolerance = 0) {
  ok(tensor, `got ${String(tensor)}, expected ${show(expected)}`);
  /**
   * `actual`, with each number that is close enough replaced by the one wanted.
   * @type {(actual: unknown, wanted: unknown) => unknown}
   */
  const snap = (actual, wanted) => {
    if (Array.isArray(actual) && Array.isArray(wanted)) return actual.map((part, at) => snap(part, wanted[at]));
    if (typeof actual !== "number" || typeof wanted !== "number" || !Number.isFinite(wanted)) return actual;
    return Math.abs(actual - wanted) <= tolerance * (1 + Math.abs(wanted)) ? wanted : actual;
  };
  equal(snap(await tensor.tolist(), expected), expected);
}

/**
 * Checks that `action` throws, or rejects with, a `CressetError` of that code whose message matches.
 * @param {torch.ErrorCode} code
 * @param {RegExp} message
 * @param {() => unknown} action
 */
export async function fails(code, message, action) {
  const error = await thrownBy(action);
  ok(error instanceof torch.CressetError, `got ${String(error)}, expected a CressetError`);
  ok(
    error.code === code && message.test(error.message),
    `got ${error.code} "${error.message}", expected ${code} ${message}`,
  );
}

/**
 * What `action` throws or rejects with.
 * @param {() => unknown} action
 */
export async function thrownBy(action) {
  try {
    await action();
  } catch (error) {
    return error;
  }
  throw new Error(`${action.toString()} did not fail`);
}
