// Draws a hostile call of an entry of the op table.
//
// Random arguments seldom pass an op's first check. So most calls begin as one of the op's fixtures, which PyTorch
// accepts, and are then changed in a few ways. The rest are made from the row's signature alone.

import { camelCase } from "../fixtures/inputs.js";
import { GENERATOR, LAYOUTS, MOST_STORED, ODDITIES, product, TensorPlan } from "./stand-ins.js";

/**
 * @import * as torch from "cresset"
 * @import { Argument, Case } from "../fixtures/answers.js"
 * @import { Dice } from "./dice.js"
 * @typedef {{ name: string, accepts: string[], words: string[], default: string | null }} Param
 * @typedef {{ params: Param[], positional: number, family: string }} Row
 * @typedef {"Torch" | "Method" | "Property" | "Functional" | "Linalg"} Place
 * @typedef {{ name: string, place: Place, overloads: Row[] }} Entry As `src/wasm/describe.rs` gives it.
 */

/** @type {torch.DType[]} */
const DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"];
const SMALL_INTS = [0, 0, 1, 1, 1, 2, 2, 3, 4, 5, -1, -1, -2, -3];
// prettier-ignore
const EDGE_INTS = [
  -5, 7, 31, 33, 63, 64, 65, -65, 257, 2 ** 30, 2 ** 31 - 1, 2 ** 31, -(2 ** 31), 2 ** 32 - 1, 2 ** 32, 2 ** 32 + 1,
  2 ** 53 - 1, 2n ** 62n, 2n ** 63n - 1n, -(2n ** 63n), 1n - 2n ** 63n,
];
const FLOATS = [0.5, 0.1, 1.5, -0.5, -0, 1e-30, 5e-324, 1e10 + 0.5, 1e19, 1e39, -1e300, NaN, Infinity, -Infinity];
const SIZES = [0, 0, 0, 1, 1, 1, 2, 3, 5, 17, 65];
const VAST_SIZES = [2 ** 16, 2 ** 24, 2 ** 30, 2 ** 31 - 1];
const TEXTS = [
  "",
  "ij,jk->ik",
  "ii",
  "...i->i...",
  "i,i,i",
  "ij->k",
  "...,...",
  "iij->jj",
  "->",
  "a.b",
  "1:2:0",
  "mean",
];
const SLICES = ["...", ":", "1:", "::2", "-9:9", "2:1", "::-1", "::0", "4294967296:", "::9223372036854775807"];
/** Families that make a result before they read their input, so that a vast one is refused, not worked through. */
const QUICK_TO_REFUSE = ["view", "shape", "pointwise", "activation", "copy", "creation"];

/** @param {Entry} entry */
export const hasReceiver = ({ place }) => place === "Method" || place === "Property";

export class Call {
  /** @type {unknown[]} The receiver of a method comes first. */
  args = [];
  /** @type {Record<string, unknown>} */
  keywords = {};
  /** @type {TensorPlan[]} */
  #tensors = [];
  #dice;
  #row;
  /** What the tensors that are made from a signature mostly look like, so that they fit each other. */
  #usual;

  /**
   * @param {Entry} entry
   * @param {Case[]} fixtures
   * @param {Dice} dice
   */
  constructor(entry, fixtures, dice) {
    this.entry = entry;
    this.#dice = dice;
    this.#row = dice.pick(entry.overloads);
    const size = dice.pick([1, 2, 3, 4]);
    this.#usual = { size, shape: this.#list(() => (dice.chance(0.6) ? size : dice.below(5)), dice.below(6)) };
    if (fixtures.length > 0 && dice.chance(0.75)) this.#copy(dice.pick(fixtures));
    else this.#invent();
    for (let changes = 1 + dice.below(3); changes > 0; changes--) this.#change();
    if (hasReceiver(entry) && !(this.args[0] instanceof TensorPlan)) this.args[0] = this.#tensor("");
    for (const tensor of this.#tensors) this.#finish(tensor);
  }

  toString() {
    const keywords = Object.entries(this.keywords).map(([name, value]) => `${name}: ${show(value)}`);
    return `${this.entry.place} ${this.entry.name}(${[...this.args.map(show), ...keywords].join(", ")})`;
  }

  /** @param {Case} fixture */
  #copy({ inputs, storages, args, kwargs }) {
    this.#tensors = inputs.map(({ shape, storage: at }) => {
      const storage = /** @type {Case["storages"][number]} */ (storages[at]);
      const values = "seed" in storage ? { low: storage.low, high: storage.high } : { listed: storage.values };
      return new TensorPlan([...shape], storage.dtype, values);
    });
    /** @type {(argument: Argument) => unknown} */
    const value = (argument) => {
      if (argument === null || typeof argument !== "object") return argument;
      if (Array.isArray(argument)) return argument.map(value);
      if ("input" in argument) return this.#tensors[argument.input];
      if ("index" in argument) return value(argument.index);
      if ("slice" in argument) return argument.slice.join(":");
      return "int" in argument ? BigInt(argument.int) : Number(argument.float);
    };
    this.args = args.map(value);
    for (const [name, argument] of Object.entries(kwargs)) this.keywords[camelCase(name)] = value(argument);
  }

  #invent() {
    for (const [at, param] of this.#row.params.entries()) {
      if (param.default !== null && this.#dice.chance(0.6)) continue;
      if (at === this.args.length && at < this.#row.positional) this.args.push(this.#valueFor(param));
      else this.keywords[param.name] = this.#valueFor(param);
    }
  }

  /** Makes one change. Of 12 chances, the first 5 need no tensor. */
  #change() {
    const [dice, tensor] = [this.#dice, this.#dice.pick([...this.#tensors, undefined])];
    const kind = dice.below(tensor ? 12 : 5);
    if (kind < 2) this.#redrawParameter();
    else if (kind < 5 || !tensor) this.#changeArgument();
    else if (kind < 8) this.#resize(dice.pick([...tensor.shape, 1]), dice.pick(SIZES));
    else if (kind === 8) this.#enlarge(tensor);
    else if (kind === 9) this.#retype(dice.chance(0.5) ? this.#tensors : [tensor], tensor.dtype, dice.pick(DTYPES));
    else if (kind === 10) tensor.values = "extremes";
    else tensor.shape = this.#changed(tensor.shape, () => dice.pick(SIZES));
  }

  #redrawParameter() {
    const at = this.#dice.below(this.#row.params.length);
    const param = /** @type {Param} */ (this.#row.params[at]);
    if (at < this.args.length) this.args[at] = this.#valueFor(param);
    else this.keywords[param.name] = this.#valueFor(param);
  }

  /** Mostly a number becomes another, and a list a like one. Now and then anything becomes anything. */
  #changeArgument() {
    const dice = this.#dice;
    /** @type {(value: unknown) => unknown} */
    const change = (value) => {
      if (dice.chance(0.12)) return this.#anything();
      if (Array.isArray(value)) return this.#changed(/** @type {unknown[]} */ (value), () => change(dice.pick(value)));
      if (value instanceof TensorPlan) return dice.chance(0.5) ? dice.pick(this.#tensors) : this.#tensor("");
      if (typeof value === "boolean") return !value;
      return typeof value === "number" && !Number.isInteger(value) ? dice.pick(FLOATS) : this.#int(0.6);
    };
    const names = Object.keys(this.keywords);
    const at = dice.below(this.args.length + names.length);
    const name = names[at - this.args.length];
    if (dice.chance(0.04)) this.args = this.#changed(this.args, () => this.#anything());
    else if (name === undefined) this.args[at] = change(this.args[at]);
    else this.keywords[name] = change(this.keywords[name]);
  }

  /**
   * Changes a size wherever it occurs, so that the tensors still fit each other.
   * @param {number} from
   * @param {number} to
   */
  #resize(from, to) {
    for (const tensor of this.#tensors) tensor.shape = tensor.shape.map((size) => (size === from ? to : size));
    /** @type {(value: unknown) => unknown} */
    const resized = (value) => (Array.isArray(value) ? value.map(resized) : value === from ? to : value);
    if (this.#dice.chance(0.5)) this.args = this.args.map(resized);
  }

  /** @param {TensorPlan} tensor */
  #enlarge({ shape }) {
    const [vast, empty] = [this.#dice.pick([...shape, 1]), this.#dice.pick([...shape, 1])];
    this.#resize(vast, this.#dice.pick(VAST_SIZES));
    if (this.#dice.chance(0.5)) this.#resize(empty, 0);
  }

  /**
   * @param {TensorPlan[]} tensors
   * @param {torch.DType} from
   * @param {torch.DType} to
   */
  #retype(tensors, from, to) {
    for (const tensor of tensors) if (tensor.dtype === from) tensor.dtype = to;
  }

  /** @param {TensorPlan} tensor */
  #finish(tensor) {
    const dice = this.#dice;
    if (dice.chance(0.4)) tensor.layout = dice.pick(LAYOUTS);
    tensor.requiresGrad = dice.chance(0.3);
    tensor.isOnCpu = dice.chance(0.03);
    const count = product(tensor.shape);
    const mayBeVast = QUICK_TO_REFUSE.includes(this.#row.family) && count >= 2 ** 28;
    if (count > MOST_STORED && !mayBeVast) tensor.shape[tensor.shape.indexOf(Math.min(...tensor.shape))] = 0;
  }

  /**
   * The list with an item replaced, added or removed, or all replaced, or with very few or very many.
   * @template Item
   * @param {Item[]} list
   * @param {() => Item} draw
   */
  #changed(list, draw) {
    const [dice, changed] = [this.#dice, [...list]];
    if (dice.chance(0.03)) return [...list, ...this.#list(() => /** @type {Item} */ (1), dice.pick([59, 62, 70]))];
    if (dice.chance(0.2)) return dice.chance(0.4) ? [] : changed.fill(draw());
    const [removed, added] = dice.pick([[1, 1], [1, 1], [0, 1], [1, 0]]); // prettier-ignore
    changed.splice(dice.below(list.length + 1 - removed), removed, ...this.#list(draw, added));
    return changed;
  }

  /**
   * @param {Param} param
   * @returns {unknown}
   */
  #valueFor({ name, accepts, words }) {
    const dice = this.#dice;
    const kind = dice.pick(words.length > 0 ? [...accepts, "Word", "Word"] : accepts);
    /** @type {Record<string, () => unknown>} */
    const makers = {
      None: () => null,
      False: () => false,
      True: () => true,
      Int: () => this.#int(0.2),
      Float: () => dice.pick(FLOATS),
      Ints: () => this.#list(() => this.#int(0.1)),
      Floats: () => this.#list(() => dice.pick(FLOATS)),
      Sizes: () => this.#list(() => (dice.chance(0.3) ? null : this.#int(0.1))),
      Pair: () => this.#list(() => this.#list(() => this.#int(0.1)), 2),
      Text: () => dice.pick(TEXTS),
      Word: () => dice.pick(words),
      Tensor: () => this.#tensor(name),
      Tensors: () => this.#list(() => this.#tensor(name)),
      Indices: () => this.#list(() => this.#index()),
      Generator: () => GENERATOR,
      DType: () => dice.pick(DTYPES),
      Device: () => dice.pick(["cpu", "gpu"]),
    };
    const make = makers[kind];
    if (!make) throw new Error(`the fuzzer cannot make an argument of the kind ${kind}`);
    return make();
  }

  #anything() {
    const dice = this.#dice;
    if (dice.chance(0.4)) return dice.pick(ODDITIES);
    const accepts = ["None", "True", "Int", "Float", "Ints", "Floats", "Pair", "Text", "Tensor", "Tensors", "DType"];
    return this.#valueFor({ name: "", accepts, words: [], default: null });
  }

  #index() {
    const dice = this.#dice;
    if (dice.chance(0.3)) return dice.pick(SLICES);
    const accepts = ["None", "True", "Int", "Int", "Ints", "Tensor"];
    return this.#valueFor({ name: dice.pick(["index", "mask"]), accepts, words: [], default: null });
  }

  /** @param {number} hostility */
  #int(hostility) {
    return this.#dice.pick(this.#dice.chance(hostility) ? EDGE_INTS : SMALL_INTS);
  }

  /** @param {string} name The parameter's, which hints at a dtype. */
  #tensor(name) {
    const [dice, { size, shape }] = [this.#dice, this.#usual];
    const likely = /^(ind|repeats|sorter)/.test(name) ? "int64" : /mask|condition/i.test(name) ? "bool" : "float32";
    const dtype = dice.chance(0.85) ? likely : dice.pick(DTYPES);
    const own = dice.chance(0.5) ? [...shape] : this.#list(() => size, dice.below(5));
    const tensor = new TensorPlan(own, dtype, { low: dice.pick([0, 0, -size]), high: Math.max(size, 2) });
    this.#tensors.push(tensor);
    return tensor;
  }

  /**
   * @template Item
   * @param {() => Item} draw
   * @param {number} length
   * @returns {Item[]}
   */
  #list(draw, length = this.#dice.pick([0, 1, 1, 2, 2, 2, 3, 4, this.#usual.shape.length])) {
    return Array.from({ length }, draw);
  }
}

/** @type {(value: unknown) => string} */
function show(value) {
  if (Array.isArray(value)) return `[${value.map(show).join(", ")}]`;
  return typeof value === "string" ? JSON.stringify(value) : String(value);
}
