// How a module's tensors change device or dtype.

import { bindArguments } from "../checks.js";
import { CressetError } from "../error.js";
import { isTensor, type Tensor } from "../tensor.js";
import { type Device, deviceNumber, type DType, dtypeNumber } from "../types.js";

/** A parameter, gradient or buffer, and how to give it new elements. */
export type Movable = [tensor: Tensor, replace: (moved: Tensor) => void];

/** What the arguments of `Module.to` ask for. `null` leaves that as it is. */
export function destination(args: readonly unknown[]): { device: Device | null; dtype: DType | null } {
  const [first] = args;
  if (isTensor(first)) return destination([first.device, first.dtype]);
  const startsWithDType = typeof first === "string" && /^(b?float|u?int|bool)/.test(first);
  const given = bindArguments("to", startsWithDType ? [null, ...args] : args, ["device", "dtype", "nonBlocking"]);
  const { device = null, dtype = null } = given as { device?: Device | null; dtype?: DType | null };
  if (device !== null) deviceNumber("to", device);
  if (dtype !== null) dtypeNumber("to", dtype);
  if (dtype?.includes("float") === false) {
    throw new CressetError("dtype", `to: a module converts only to floating-point dtypes, not to ${dtype}`);
  }
  return { device, dtype };
}

/** Gives each of `movables` its counterpart in `moved`, unless that has the same device and dtype. */
export function replaceAll(movables: readonly Movable[], moved: readonly Tensor[]): void {
  for (const [at, [tensor, replace]] of movables.entries()) {
    const result = moved[at] as Tensor;
    if (result.device === tensor.device && result.dtype === tensor.dtype) result.dispose();
    else replace(result);
  }
}
