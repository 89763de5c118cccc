// PyTorch's dtype constants, each the string that names the dtype, and what can be asked about dtypes.

import * as core from "../generated/core.js";
import { CressetError, wrongArgument } from "./error.js";
import { requireWasm } from "./loader.js";
import { Tensor } from "./tensor.js";
import { type DType, dtypeFromNumber, dtypeNumber, Float, isInt, type Scalar } from "./types.js";

export const bool = "bool";
export const uint8 = "uint8";
export const int8 = "int8";
export const int16 = "int16";
export const int32 = "int32";
export const int64 = "int64";
export const float16 = "float16";
export const bfloat16 = "bfloat16";
export const float32 = "float32";
export const float64 = "float64";

export { int16 as short, int32 as int, int64 as long, float16 as half, float32 as float, float64 as double };

/** The limits of a floating-point dtype. */
export interface FloatInfo {
  dtype: DType;
  bits: number;
  /** The gap between 1 and the next number. */
  eps: number;
  /** The greatest finite number. */
  max: number;
  min: number;
  /** The least positive normal number, like `smallestNormal`. */
  tiny: number;
  smallestNormal: number;
  /** The power of ten that its precision comes to. */
  resolution: number;
}

/** The limits of an integer dtype. Those of `int64` are `BigInt`s. */
export interface IntInfo<Limit extends number | bigint = number | bigint> {
  dtype: DType;
  bits: number;
  min: Limit;
  max: Limit;
}

const FLOAT_FORMATS: Partial<Record<DType, { exponent: number; fraction: number; resolution: number }>> = {
  float16: { exponent: 5, fraction: 10, resolution: 1e-3 },
  bfloat16: { exponent: 8, fraction: 7, resolution: 1e-2 },
  float32: { exponent: 8, fraction: 23, resolution: 1e-6 },
  float64: { exponent: 11, fraction: 52, resolution: 1e-15 },
};
const INTEGER_BITS: Partial<Record<DType, number>> = { uint8: 8, int8: 8, int16: 16, int32: 32, int64: 64 };

/** The limits of a floating-point dtype. */
export function finfo(dtype: DType = float32): FloatInfo {
  dtypeNumber("finfo", dtype);
  const format = FLOAT_FORMATS[dtype];
  if (!format) throw new CressetError("dtype", `finfo: ${dtype} is not a floating-point dtype`);
  const { exponent, fraction, resolution } = format;
  const bias = 2 ** (exponent - 1) - 1;
  const [eps, tiny] = [2 ** -fraction, 2 ** (1 - bias)];
  const max = (2 - eps) * 2 ** bias;
  return { dtype, bits: 1 + exponent + fraction, eps, max, min: -max, tiny, smallestNormal: tiny, resolution };
}

/** The limits of an integer dtype. */
export function iinfo(dtype: "int64"): IntInfo<bigint>;
export function iinfo(dtype: "uint8" | "int8" | "int16" | "int32"): IntInfo<number>;
export function iinfo(dtype: DType): IntInfo;
export function iinfo(dtype: DType): IntInfo {
  dtypeNumber("iinfo", dtype);
  const bits = INTEGER_BITS[dtype];
  if (!bits) throw new CressetError("dtype", `iinfo: ${dtype} is not an integer dtype`);
  const min = dtype === uint8 ? 0n : -(2n ** BigInt(bits - 1));
  const max = min + 2n ** BigInt(bits) - 1n;
  return dtype === int64 ? { dtype, bits, min, max } : { dtype, bits, min: Number(min), max: Number(max) };
}

/** The least dtype that both promote to. */
export function promoteTypes(type1: DType, type2: DType): DType {
  requireWasm();
  return dtypeFromNumber(core.promoteTypes(dtypeNumber("promoteTypes", type1), dtypeNumber("promoteTypes", type2)));
}

/** Whether an in-place op may store a result of dtype `from` in a tensor of dtype `to`. */
export function canCast(from: DType, to: DType): boolean {
  requireWasm();
  return core.canCast(dtypeNumber("canCast", from), dtypeNumber("canCast", to));
}

/** The dtype that arithmetic on these two operands gives. */
export function resultType(tensor1: Tensor | Scalar, tensor2: Tensor | Scalar): DType {
  requireWasm();
  return dtypeFromNumber(core.resultType(...operand(tensor1), ...operand(tensor2)));
}

/** An operand's dtype, and its rank, which for a number is -1. */
function operand(value: unknown): [dtype: number, rank: number] {
  if (value instanceof Tensor) return [dtypeNumber("resultType", value.dtype), value.dim()];
  const isReal = typeof value === "number" || value instanceof Float;
  const dtype = typeof value === "boolean" ? bool : isInt(value) ? int64 : isReal ? float32 : undefined;
  if (!dtype) throw wrongArgument("resultType", "an operand", "a tensor or a number", value);
  return [dtypeNumber("resultType", dtype), -1];
}
