// From a tensor to JavaScript's arrays and numbers.

import * as core from "../generated/core.js";
import { CressetError, type ErrorCode } from "./error.js";
import { liveSlot } from "./handle.js";
import { relievePressure } from "./memory.js";
import type { Tensor } from "./tensor.js";
import type { DType } from "./types.js";

/** What holds a tensor's elements: `Float32Array` for the 16-bit floats too, and `Uint8Array` for `bool`. */
export type TypedArray =
  | Uint8Array<ArrayBuffer>
  | Int8Array<ArrayBuffer>
  | Int16Array<ArrayBuffer>
  | Int32Array<ArrayBuffer>
  | BigInt64Array<ArrayBuffer>
  | Float32Array<ArrayBuffer>
  | Float64Array<ArrayBuffer>;

/** One element: a boolean for `bool`, and otherwise a number. */
export type Item = number | boolean;
/** Elements, in arrays nested as deep as the tensor has dimensions. */
export type Nested = Item | Nested[];

/** Shapes the elements that were read for `op`. */
type Finish<Value> = (op: string, elements: TypedArray, dtype: DType, shape: readonly number[]) => Value;

const ARRAY_OF_DTYPE: Record<DType, new (length: number) => TypedArray> = {
  bool: Uint8Array,
  uint8: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float16: Float32Array,
  bfloat16: Float32Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** Past this, `tolist` would fill JavaScript's heap, which ends the page or the process. */
const MOST_LIST_BYTES = 2 ** 30;
const BYTES_PER_ITEM = 8;
const BYTES_PER_LIST = 48;

/** Reads the tensor as it is at the call. */
export async function read<Value>(op: string, tensor: Tensor, finish: Finish<Value>): Promise<Value> {
  const { slot, bytes, result } = prepare(op, tensor, finish);
  if (tensor.device === "cpu") core.readNow(slot, bytes);
  else await core.read(slot, bytes);
  await relievePressure();
  return result();
}

/** {@link read}, for a CPU tensor. */
export function readSync<Value>(op: string, tensor: Tensor, finish: Finish<Value>): Value {
  const { slot, bytes, result } = prepare(op, tensor, finish);
  requireCpu(op, tensor);
  core.readNow(slot, bytes);
  return result();
}

/** Refuses a GPU tensor to `op`, whose name ends in `Sync`. */
export function requireCpu(op: string, tensor: Tensor): void {
  if (tensor.device === "cpu") return;
  throw new CressetError("device", `${op}: a GPU tensor cannot be read at once; await ${op.replace("Sync", "")}()`);
}

/** Makes room for the elements. `result` is for when `bytes` has been filled. */
function prepare<Value>(op: string, tensor: Tensor, finish: Finish<Value>) {
  const slot = liveSlot(op, tensor);
  const { dtype, shape } = tensor;
  const refusal = (code: ErrorCode, reason: string) =>
    new CressetError(code, `${op}: a tensor of shape [${shape.join(", ")}] ${reason}`);
  // The numbers of elements, and of the arrays that would nest them.
  let [count, lists] = [1, 0];
  for (const size of shape) [count, lists] = [count * size, lists + count];
  if (finish === asItem && count !== 1) throw refusal("shape", "is not one number");
  if (finish === asNested && count * BYTES_PER_ITEM + lists * BYTES_PER_LIST > MOST_LIST_BYTES) {
    throw refusal("out-of-memory", "is too large for nested arrays; use toTypedArray");
  }
  try {
    const elements = new ARRAY_OF_DTYPE[dtype](count);
    return { slot, bytes: new Uint8Array(elements.buffer), result: () => finish(op, elements, dtype, shape) };
  } catch {
    throw refusal("out-of-memory", "does not fit in a typed array; read it in parts");
  }
}

export const asTypedArray: Finish<TypedArray> = (_, elements) => elements;

export const asItem: Finish<Item> = (op, elements, dtype) => item(op, elements[0], dtype);

export const asNested: Finish<Nested> = (op, elements, dtype, shape) => {
  let next = 0;
  const nest = (dim: number): Nested => {
    const length = shape[dim];
    return length === undefined ? item(op, elements[next++], dtype) : Array.from({ length }, () => nest(dim + 1));
  };
  return nest(0);
};

function item(op: string, element: number | bigint | undefined, dtype: DType): Item {
  if (typeof element === "bigint" && (element > 2n ** 53n || element < -(2n ** 53n))) {
    throw new CressetError(
      "value",
      `${op}: ${element} is beyond 2^53, so no number holds it; toTypedArray gives BigInts`,
    );
  }
  return dtype === "bool" ? element !== 0 : Number(element);
}
