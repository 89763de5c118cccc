// Arguments that are only described while a call is drawn, so that the call can be printed before it runs.

import * as torch from "cresset";

/** @import { Dice } from "./dice.js" */

export const LAYOUTS = /** @type {const} */ (["dense", "transposed", "gapped", "expanded", "overlapping"]);

/** Past this, a tensor repeats one element, and takes no memory. */
export const MOST_STORED = 20_000;
const EXTREME_FLOATS = [NaN, Infinity, -Infinity, -0, 0, 1, -1, 0.5, 3e38, -3e38, 1e-45, 2 ** 31, 2 ** 32, 1e19];
const EXTREME_INTS = [0n, 1n, -1n, 255n, 2n ** 31n - 1n, -(2n ** 31n), 2n ** 32n, 2n ** 63n - 1n, -(2n ** 63n)];

/** @param {readonly number[]} shape */
export const product = (shape) => shape.reduce((count, size) => count * size, 1);

export class TensorPlan {
  /** @type {(typeof LAYOUTS)[number]} */
  layout = "dense";
  requiresGrad = false;
  isOnCpu = false;

  /**
   * @param {number[]} shape
   * @param {torch.DType} dtype
   * @param {{ low: number, high: number } | { listed: string } | "extremes"} values
   */
  constructor(shape, dtype, values) {
    this.shape = shape;
    this.dtype = dtype;
    this.values = values;
  }

  /**
   * @param {torch.Device} device
   * @param {Dice} dice
   */
  make(device, dice) {
    const { shape, dtype } = this;
    const [strides, offset] = this.#placement();
    const length = shape.includes(0)
      ? offset
      : shape.reduce((end, size, dim) => end + (size - 1) * Number(strides[dim]), offset + 1);
    const storage = torch.tensor(this.#elements(length, dice), { dtype, device: this.isOnCpu ? "cpu" : device });
    const tensor = storage.asStrided(shape, strides, offset).detach();
    return tensor.requiresGrad_(this.requiresGrad && tensor.isFloatingPoint());
  }

  /** @returns {[strides: number[], offset: number]} */
  #placement() {
    const { shape, layout } = this;
    const after = shape.map((_, dim) => product(shape.slice(dim + 1)));
    if (product(shape) > MOST_STORED) return [shape.map(() => 0), 0];
    if (layout === "transposed") return [shape.map((_, dim) => product(shape.slice(0, dim))), 0];
    if (layout === "gapped") return [after.map((stride) => 2 * stride), 3];
    if (layout === "expanded") return [after.map((stride, dim) => (dim % 2) * stride), 1];
    return [layout === "overlapping" ? shape.map(() => 1) : after, 0];
  }

  /**
   * @param {number} length
   * @param {Dice} dice
   */
  #elements(length, dice) {
    const { values, dtype } = this;
    const isFloat = dtype.includes("float");
    if (values === "extremes" && !isFloat) return new BigInt64Array(length).map(() => dice.pick(EXTREME_INTS));
    const elements = new Float64Array(length);
    if (values === "extremes") return elements.map(() => dice.pick(EXTREME_FLOATS));
    if ("listed" in values) {
      const listed = values.listed.split(" ").map(Number);
      return elements.map((_, at) => Number(listed[at % listed.length]));
    }
    const drawn = elements.map(() => values.low + (values.high - values.low) * dice.unit());
    return isFloat ? drawn : drawn.map(Math.floor);
  }

  toString() {
    const { shape, dtype, layout, values } = this;
    const flags = `${this.requiresGrad ? " requiresGrad" : ""}${this.isOnCpu ? " cpu" : ""}`;
    return `<${dtype}[${shape.join()}] ${layout} ${JSON.stringify(values).slice(0, 60)}${flags}>`;
  }
}

/** A value that is made by a function, whose source names it. */
export class Oddity {
  /** @param {() => unknown} make */
  constructor(make) {
    this.make = make;
  }

  toString() {
    return this.make.toString().replace(/^\(\) =>\s*/, "");
  }
}

/** @param {{ dispose(): void }} handle */
function disposed(handle) {
  handle.dispose();
  return handle;
}

function circular() {
  /** @type {unknown[]} */
  const list = [];
  list.push(list);
  return list;
}

export const GENERATOR = new Oddity(() => new torch.Generator());

export const ODDITIES = [
  GENERATOR,
  ...[
    () => undefined,
    () => Symbol("odd"),
    () => Math.abs,
    () => ({}),
    () => ({ length: 2 }),
    () => /** @type {unknown} */ (Object.create(null)),
    () => new Date(0),
    () => new Float32Array(2),
    () => new ArrayBuffer(4),
    () => Promise.resolve(1),
    () => /** @type {unknown[]} */ (new Array(3)),
    () => circular(),
    () => [[[1]]],
    () => [[1], [2, 3]],
    () => [1, "2", null],
    () => 2n ** 64n,
    () => "\ud800é",
    () => torch.asFloat(2),
    () => torch.slice(1, null, 2),
    () => torch.Tensor.prototype,
    () => new Proxy(torch.ones([1]), {}),
    () => disposed(torch.ones([1])),
    () => disposed(new torch.Generator()),
    () => torch.ones([1], { requiresGrad: true }).neg().gradFn,
  ].map((make) => new Oddity(make)),
];
