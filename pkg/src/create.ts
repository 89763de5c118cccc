// `torch.tensor`: from JavaScript's arrays to a tensor.

import * as core from "../generated/core.js";
import { wrap } from "./call.js";
import { checkBoolean, checkKeywords } from "./checks.js";
import { CressetError, describe } from "./error.js";
import { liveSlot } from "./handle.js";
import { requireWasm } from "./loader.js";
import { Tensor } from "./tensor.js";
import { type Device, deviceNumber, type DType, dtypeNumber, Float, type Scalar } from "./types.js";

type NumberArray = ArrayBufferView & (ArrayLike<number> | ArrayLike<bigint>);

/** A number, a typed array, or arrays of those nested to any depth. */
export type TensorData = Scalar | NumberArray | readonly TensorData[];

/** What {@link tensor} takes. */
export interface TensorOptions {
  dtype?: DType | null;
  device?: Device | null;
  requiresGrad?: boolean;
}

/** Row-major elements, held as `dtype`, which make a tensor of `natural` dtype unless the caller names another. */
interface Elements {
  array: ArrayBufferView;
  dtype: DType;
  natural: DType;
  shape: number[];
}

const DTYPE_OF_ARRAY: Partial<Record<string, DType>> = {
  Uint8Array: "uint8",
  Uint8ClampedArray: "uint8",
  Int8Array: "int8",
  Int16Array: "int16",
  Int32Array: "int32",
  BigInt64Array: "int64",
  Float16Array: "float16",
  Float32Array: "float32",
  Float64Array: "float64",
};

/** The least value of each integer dtype, and the first that is too great. PyTorch lets negative bytes wrap. */
const INTEGER_RANGE: Partial<Record<DType, [number, number]>> = {
  uint8: [-255, 256],
  int8: [-128, 128],
  int16: [-32768, 32768],
  int32: [-(2 ** 31), 2 ** 31],
  int64: [-(2 ** 63), 2 ** 63],
};

const MOST_DIMENSIONS = 64;

/**
 * A tensor that holds a copy of `data`. Unless `dtype` says otherwise, numbers make `float32`, `BigInt`s `int64` and
 * booleans `bool`, and a typed array or a tensor keeps its own type.
 */
export function tensor(data: TensorData | Tensor, options: TensorOptions = {}): Tensor {
  requireWasm();
  checkKeywords("tensor", options, ["dtype", "device", "requiresGrad"]);
  const { dtype, device, requiresGrad = false } = options;
  const target = (natural: DType, home: Device) =>
    [
      dtypeNumber("tensor", dtype ?? natural),
      deviceNumber("tensor", device ?? home),
      checkBoolean("tensor", "requiresGrad", requiresGrad),
    ] as const;

  if (data instanceof Tensor) return wrap(core.copyOf(liveSlot("tensor", data), ...target(data.dtype, data.device)));
  const { array, dtype: held, natural, shape } = elementsOf(data, dtype ?? undefined);
  const bytes =
    array.byteLength === 0 ? new Uint8Array() : new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  return wrap(core.fromBytes(bytes, dtypeNumber("tensor", held), Uint32Array.from(shape), ...target(natural, "cpu")));
}

function elementsOf(data: unknown, wanted: DType | undefined): Elements {
  if (isTypedArray(data)) {
    const dtype = DTYPE_OF_ARRAY[data[Symbol.toStringTag]];
    if (dtype) return { array: data, dtype, natural: dtype, shape: [data.length] };
    if (!wanted) throw new CressetError("dtype", `tensor: no dtype matches ${data[Symbol.toStringTag]}; name one`);
  }

  const shape = shapeOf(data);
  const leaves: (number | bigint | boolean)[] = [];
  flatten(data, shape, 0, leaves);
  const has = (type: string) => leaves.some((leaf) => typeof leaf === type);
  const natural = has("number") || leaves.length === 0 ? "float32" : has("bigint") ? "int64" : "bool";
  const dtype = wanted ?? natural;
  const range = INTEGER_RANGE[dtype];
  const outlier = range && leaves.find((leaf) => typeof leaf !== "boolean" && !(leaf >= range[0] && leaf < range[1]));
  if (outlier !== undefined) throw new CressetError("value", `tensor: ${outlier} does not fit in ${dtype}`);

  // A double holds every number exactly, but not every `BigInt`.
  if (dtype !== "int64" || !has("bigint"))
    return { array: new Float64Array(leaves.map(Number)), dtype: "float64", natural, shape };
  const array = BigInt64Array.from(leaves, (leaf) => BigInt(typeof leaf === "number" ? Math.trunc(leaf) : leaf));
  return { array, dtype, natural, shape };
}

/** The shape that the first item at each depth implies. */
export function shapeOf(data: unknown): number[] {
  const shape = [];
  for (let part = data; isList(part); part = part[0]) {
    if (shape.push(part.length) > MOST_DIMENSIONS) {
      throw new CressetError("shape", `tensor: the data is nested more than ${MOST_DIMENSIONS} deep`);
    }
  }
  return shape;
}

function flatten(part: unknown, shape: readonly number[], dim: number, leaves: unknown[]): void {
  const length = isList(part) ? part.length : undefined;
  if (length !== shape[dim]) {
    const found = length === undefined ? describe(part) : `${length} items`;
    throw new CressetError(
      "shape",
      `tensor: the data starts with shape [${shape.join(", ")}], but has ${found} at dimension ${dim}`,
    );
  }
  if (isList(part)) for (const item of part) flatten(item, shape, dim + 1, leaves);
  else if (typeof part === "number" || typeof part === "bigint" || typeof part === "boolean") leaves.push(part);
  else if (part instanceof Float) leaves.push(part.valueOf());
  else
    throw new CressetError("value", `tensor: the data must hold numbers, BigInts or booleans, not ${describe(part)}`);
}

function isTypedArray(value: unknown): value is Uint8Array {
  return ArrayBuffer.isView(value) && "length" in value;
}

function isList(value: unknown): value is ArrayLike<unknown> & Iterable<unknown> {
  return Array.isArray(value) || isTypedArray(value);
}
