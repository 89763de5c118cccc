// Makes the call that a seed stands for, and judges what comes of it. It runs in Node and in a page.

import * as torch from "cresset";
import { families, read } from "../fixtures/answers.js";
import { camelCase } from "../fixtures/inputs.js";
import { Dice } from "./dice.js";
import { Call, hasReceiver } from "./draw.js";
import { MOST_STORED, Oddity, TensorPlan } from "./stand-ins.js";

/**
 * @import { Case } from "../fixtures/answers.js"
 * @import { Entry } from "./draw.js"
 */

/** @type {Partial<Record<string, object>>} */
const OWNERS = { Torch: torch, Functional: torch.nn.functional, Linalg: torch.linalg };
/** How a read says that the driver refused a command, which no call may bring about. */
const REFUSED = "the GPU refused";
/** Each backward pass from one of `unbind`'s results visits them all, as in PyTorch. */
const MOST_EXAMINED = 16;

export class Fuzzer {
  #table;
  #fixtures;

  /**
   * @param {Entry[]} table
   * @param {Case[]} fixtures
   */
  constructor(table, fixtures) {
    this.#table = table;
    /** @type {Map<string, Case[]>} */
    const named = new Map(table.map(({ name }) => [stem(name), []]));
    for (const fixture of fixtures) {
      const isSmall = fixture.storages.every(({ length }) => length < 2000);
      if (isSmall && !("error" in fixture.expect)) named.get(stem(camelCase(fixture.name)))?.push(fixture);
    }
    this.#fixtures = named;
  }

  /** @param {Entry[]} table */
  static async of(table) {
    return new Fuzzer(table, (await Promise.all((await families()).map(read))).flat());
  }

  /**
   * Seeds take the table's entries in turn.
   * @param {number} seed
   */
  draw(seed) {
    const [entry, dice] = [/** @type {Entry} */ (this.#table[seed % this.#table.length]), new Dice(seed)];
    return { call: new Call(entry, this.#fixtures.get(stem(entry.name)) ?? [], dice), dice };
  }

  /**
   * Whether the call gives a result rather than a `CressetError`. Any other outcome is a fault, and is thrown.
   * @param {number} seed
   * @param {torch.Device} device
   */
  async attempt(seed, device) {
    const { call, dice } = this.draw(seed);
    const held = () => torch.memoryStats(device).allocatedBytes;
    const before = held();
    /** @type {torch.Tensor[]} */
    let results = [];
    const wasAccepted = await tolerating(async () => {
      const run = () => torch.scope(() => invoke(call, device, dice));
      const returned = await (dice.chance(0.03) ? torch.autocast("float16", run) : run());
      results = [returned].flat().filter(torch.isTensor);
    });
    for (const result of results.slice(-MOST_EXAMINED))
      await tolerating(() => torch.scope(() => examine(result, dice)));
    for (const result of results) result.dispose();
    if (device === "gpu") await tolerating(torch.gpu.synchronize);
    if (held() !== before) throw new Error(`${held() - before} bytes leaked`);
    if (!torch.isGradEnabled() || torch.isAutocastEnabled()) throw new Error("a mode outlived the call");
    return wasAccepted;
  }
}

/** @param {string} name */
const stem = (name) => name.replace(/_$/, "");

/** @param {() => unknown} action */
async function tolerating(action) {
  try {
    await action();
    return true;
  } catch (error) {
    if (error instanceof torch.CressetError && error.code !== "device-lost" && !error.message.includes(REFUSED)) {
      return false;
    }
    throw error;
  }
}

/**
 * @param {Call} call
 * @param {torch.Device} device
 * @param {Dice} dice
 * @returns {unknown}
 */
function invoke({ entry, args: planned, keywords }, device, dice) {
  /** @type {Map<TensorPlan, torch.Tensor>} A plan that comes twice is one tensor. */
  const made = new Map();
  /** @type {(value: unknown) => unknown} */
  const make = (value) => {
    if (Array.isArray(value)) return value.map(make);
    if (value instanceof Oddity) return value.make();
    if (!(value instanceof TensorPlan)) return value;
    return made.get(value) ?? made.set(value, value.make(device, dice)).get(value);
  };
  const args = planned.map(make);
  const options = Object.fromEntries(Object.entries(keywords).map(([name, value]) => [name, make(value)]));
  const takesDevice = entry.overloads.every(({ params }) => params.some(({ name }) => name === "device"));
  if (takesDevice && made.size === 0) options.device ??= device;
  if (Object.keys(options).length > 0) args.push(options);

  const receiver = hasReceiver(entry) ? args.shift() : undefined;
  const owner = OWNERS[entry.place] ?? torch.Tensor.prototype;
  if (entry.place === "Property") return Reflect.get(owner, entry.name, receiver);
  const twins = ["", "Sync", "Async"].map((suffix) => entry.name + suffix).filter((name) => name in owner);
  /** @type {unknown} */
  const op = Reflect.get(owner, dice.pick(twins));
  return /** @type {(...args: unknown[]) => unknown} */ (op).apply(receiver, entry.name === "get" ? args.flat() : args);
}

/**
 * Prints, differentiates and reads a result.
 * @param {torch.Tensor} result
 * @param {Dice} dice
 */
function examine(result, dice) {
  if (dice.chance(0.05)) String(result);
  if (result.numel() > MOST_STORED) return undefined;
  if (result.requiresGrad) result.backward(torch.onesLike(result), { createGraph: dice.chance(0.3) });
  return result.toTypedArray();
}
