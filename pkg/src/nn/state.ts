// Loading a state dict: every check first, so that a failure changes nothing.

import { noGrad } from "../autograd/modes.js";
import { CressetError, isPlainObject, wrongArgument } from "../error.js";
import { type Tensor, tensorSlot } from "../tensor.js";

/** Parameters and buffers by PyTorch's keys, such as `bn1.running_mean`. */
export type StateDict = Record<string, Tensor>;

/** The keys that did not match. */
export interface IncompatibleKeys {
  /** The module has them, and the state dict does not. */
  missingKeys: string[];
  /** The state dict has them, and the module does not. */
  unexpectedKeys: string[];
}

const OP = "loadStateDict";

/** Checkpoints older than this count lack it, and PyTorch loads them all the same. */
const OPTIONAL_KEY = /(^|\.)num_batches_tracked$/;

/** Gives each of `targets` the values that `source` has under its key. */
export function loadState(
  targets: ReadonlyMap<string, Tensor>,
  source: unknown,
  { strict, assign }: { strict: boolean; assign: boolean },
): IncompatibleKeys {
  if (!isPlainObject(source)) throw wrongArgument(OP, "the state dict", "a plain object of tensors", source);
  const missingKeys = [...targets.keys()].filter((key) => !Object.hasOwn(source, key) && !OPTIONAL_KEY.test(key));
  const unexpectedKeys = Object.keys(source).filter((key) => !targets.has(key));
  if (strict && missingKeys.length + unexpectedKeys.length > 0) {
    const problems = [listed("missing keys", missingKeys), listed("unexpected keys", unexpectedKeys)];
    throw new CressetError("value", `${OP}: ${problems.flat().join("; ")}`);
  }

  const pairs = [...targets]
    .filter(([key]) => Object.hasOwn(source, key))
    .map(([key, target]) => ({ key, target, value: checkedValue(key, target, source[key], assign) }));
  const misfits = pairs
    .map(({ key, target, value }) => ({ key, wanted: target.shape.join(", "), found: value.shape.join(", ") }))
    .filter(({ wanted, found }) => wanted !== found)
    .map(({ key, wanted, found }) => `${key} has shape [${found}], but the module's has [${wanted}]`);
  if (misfits.length > 0) throw new CressetError("shape", `${OP}: ${misfits.join("; ")}`);

  noGrad(() => {
    for (const { target, value } of pairs) {
      if (assign) target.data = value;
      else target.copy_(value);
    }
  });
  return { missingKeys, unexpectedKeys };
}

function listed(title: string, keys: string[]): string[] {
  return keys.length === 0 ? [] : [`${title}: ${keys.join(", ")}`];
}

function checkedValue(key: string, target: Tensor, found: unknown, assign: boolean): Tensor {
  tensorSlot(OP, key, found);
  const value = found as Tensor;
  if (assign && target.requiresGrad && !value.isFloatingPoint()) {
    throw new CressetError("dtype", `${OP}: ${key} is ${value.dtype}, which a parameter cannot be`);
  }
  if (!assign && target.device === "cpu" && value.device !== "cpu") {
    throw new CressetError(
      "device",
      `${OP}: ${key} is on the GPU, but the module is on the CPU; await its cpu() first`,
    );
  }
  return value;
}
