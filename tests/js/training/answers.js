// Reads PyTorch's answers in `tests/training`, and builds in JavaScript what they describe.

import * as torch from "cresset";
import { camelCase } from "../fixtures/inputs.js";
import { equal, ok } from "../harness.js";

/** @typedef {{ dtype: torch.DType, shape: number[], values: number[] }} Described */
/** @typedef {[args: unknown[], keywords: Record<string, unknown>]} Call */

/** @param {string} file */
export function located(file) {
  return new URL(`../../training/${file}`, import.meta.url);
}

/**
 * @param {string} name
 * @returns {Promise<unknown[]>}
 */
export async function answers(name) {
  const url = located(`answers/${name}.json`);
  const text =
    url.protocol === "file:"
      ? process.getBuiltinModule("fs").readFileSync(url, "utf8")
      : await (await fetch(url)).text();
  /** @type {(text: string) => unknown[]} */
  const parse = JSON.parse;
  return parse(text);
}

/**
 * Python's keywords, spelt in JavaScript.
 * @param {Record<string, unknown>} keywords
 */
export function spelt(keywords) {
  return Object.fromEntries(Object.entries(keywords).map(([key, value]) => [camelCase(key), value]));
}

/**
 * `value`, with a tensor for each description of one. Equal descriptions give one tensor, which is put in `tensors`.
 * @param {unknown} value
 * @param {torch.Device} device
 * @param {Map<string, torch.Tensor>} tensors
 * @returns {unknown}
 */
export function built(value, device, tensors = new Map()) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((part) => built(part, device, tensors));
  if (!("shape" in value))
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, built(part, device, tensors)]));
  const [{ dtype, shape, values }, key] = [/** @type {Described} */ (value), JSON.stringify(value)];
  if (!tensors.has(key)) tensors.set(key, torch.tensor(values, { dtype, device }).view(shape).detach());
  return tensors.get(key);
}

/**
 * The arguments of a call.
 * @param {Call} call
 * @param {torch.Device} device
 * @param {Map<string, torch.Tensor>} [tensors]
 */
export function argumentsOf([args, keywords], device, tensors) {
  const all = Object.keys(keywords).length === 0 ? args : [...args, spelt(keywords)];
  return /** @type {never[]} */ (built(all, device, tensors));
}

/**
 * `new namespace[name](...args)`.
 * @param {object} namespace
 * @param {string} name
 * @param {unknown[]} args
 * @returns {unknown}
 */
export function construct(namespace, name, args) {
  const type = /** @type {Record<string, new (...args: unknown[]) => unknown>} */ (namespace)[name];
  ok(type, `there is no ${name}`);
  return new type(...args);
}

/**
 * @param {readonly number[]} actual
 * @param {readonly number[]} expected
 * @param {number} tolerance
 */
export function close(actual, expected, tolerance) {
  const fits = expected.every(
    (wanted, at) => Math.abs(Number(actual[at]) - wanted) <= tolerance * (1 + Math.abs(wanted)),
  );
  ok(fits && actual.length === expected.length, `got ${actual.join(" ")}, expected ${expected.join(" ")}`);
}

/** @param {torch.Tensor[]} tensors */
export async function numbersIn(...tensors) {
  const arrays = await Promise.all(tensors.map((tensor) => tensor.toTypedArray()));
  return arrays.flatMap((array) => [...array].map(Number));
}

/**
 * @param {(torch.Tensor | null)[]} actual
 * @param {Described[]} expected
 */
export async function match(actual, expected) {
  const layout = (/** @type {torch.Tensor | Described | null} */ tensor) => [tensor?.dtype, tensor?.shape];
  equal(actual.map(layout), expected.map(layout));
  close(
    await numbersIn(...actual.filter(torch.isTensor)),
    expected.flatMap(({ values }) => values),
    1e-4,
  );
}

/**
 * Runs `check` on every case, and reports all that fail.
 * @template {{ name: string }} Case
 * @param {Case[]} cases
 * @param {(testCase: Case) => unknown} check
 */
export async function checkAll(cases, check) {
  const failures = [];
  for (const [at, testCase] of cases.entries()) {
    try {
      await check(testCase);
    } catch (error) {
      failures.push(`case ${at}, ${testCase.name}: ${String(error)}`);
    }
  }
  ok(cases.length > 0 && failures.length === 0, failures.join("\n"));
}
