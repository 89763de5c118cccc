// How a list of samples becomes a batch.

import { stack } from "../../../generated/torch.js";
import { tensor, type TensorData } from "../../create.js";
import { CressetError, describe, isPlainObject, wrongArgument } from "../../error.js";
import { scope } from "../../scope.js";
import { isTensor, type Tensor } from "../../tensor.js";

/** The batch that {@link defaultCollate} makes of samples of a type. */
export type Collated<Sample> = Sample extends Tensor | number | bigint | boolean | ArrayBufferView
  ? Tensor
  : Sample extends string
    ? string[]
    : { -readonly [Key in keyof Sample]: Collated<Sample[Key]> };

/**
 * Stacks tensors and typed arrays, and collates arrays and plain objects part by part. As in `torch.tensor`, numbers
 * become `float32` and `BigInt`s `int64`, so give a class as a `BigInt`. Strings stay a list.
 */
export function defaultCollate<Sample>(samples: readonly Sample[]): Collated<Sample> {
  if (!Array.isArray(samples) || samples.length === 0)
    throw wrongArgument("defaultCollate", "batch", "an array of samples", samples);
  return scope(() => collate(samples)) as Collated<Sample>;
}

function collate(samples: readonly unknown[]): unknown {
  const [first] = samples;
  if (isTensor(first)) return stack(samples as Tensor[]);
  if (ArrayBuffer.isView(first)) return stack(samples.map((sample) => tensor(sample as TensorData)));
  if (typeof first === "string") return samples;
  if (["number", "bigint", "boolean"].includes(typeof first)) return tensor(samples as TensorData);
  if (!Array.isArray(first) && !isPlainObject(first)) {
    throw new CressetError("value", `defaultCollate: a batch cannot be made of ${describe(first)}; give a collateFn`);
  }
  const keysOf = (sample: unknown) =>
    Object.keys(Object(sample) as object)
      .sort()
      .join();
  const odd = samples.findIndex((sample) => keysOf(sample) !== keysOf(first));
  if (odd >= 0) {
    throw new CressetError(
      "shape",
      `defaultCollate: sample 0 is ${describe(first)}, but sample ${odd} is ${describe(samples[odd])}`,
    );
  }
  const parts = Object.keys(first).map(
    (key) => [key, collate(samples.map((sample): unknown => Reflect.get(sample as object, key)))] as const,
  );
  return Array.isArray(first) ? parts.map(([, part]) => part) : Object.fromEntries(parts);
}
