// Samples that can be had by their position.

import { randperm } from "../../../generated/torch.js";
import { tensor } from "../../create.js";
import { CressetError } from "../../error.js";
import type { Generator } from "../../random.js";
import { scope } from "../../scope.js";
import { bind, checked, count, generator, kind, listOf, real } from "../../signature.js";
import { type Tensor, tensorSlot } from "../../tensor.js";

/** Samples by position: an array, or anything else with a `length` and an `at`. */
export interface Dataset<Sample> {
  readonly length: number;
  at(index: number): Sample | undefined;
}

export const dataset = kind<Dataset<unknown>>("an array, or an object with length and at(index)", (value) => {
  const { length, at } = Object(value) as { length?: unknown; at?: unknown };
  return count.admits(length) && typeof at === "function";
});

/** Tensors of one length, whose slices along the first dimension are the samples. */
export class TensorDataset<Tensors extends Tensor[] = Tensor[]> {
  readonly tensors: Tensors;
  /** The number of samples. */
  readonly length: number;

  constructor(...tensors: Tensors) {
    for (const each of tensors) tensorSlot("TensorDataset", "each argument", each);
    const length = tensors[0]?.shape[0];
    if (length === undefined || tensors.some((each) => each.shape[0] !== length)) {
      const shapes = tensors.map((each) => `[${each.shape.join(", ")}]`).join(", ");
      throw new CressetError(
        "shape",
        `TensorDataset: the tensors must have one first size, but their shapes are ${shapes}`,
      );
    }
    [this.tensors, this.length] = [tensors, length];
  }

  /** A view of each tensor at `index`. */
  at(index: number): { [At in keyof Tensors]: Tensor } {
    return this.tensors.map((each) => each.select(0, index)) as { [At in keyof Tensors]: Tensor };
  }
}

/** The samples of `dataset` at `indices`. */
export class Subset<Sample> {
  readonly dataset: Dataset<Sample>;
  readonly indices: readonly number[];

  constructor(whole: Dataset<Sample>, indices: readonly number[]) {
    const { length } = checked("Subset", "dataset", dataset, whole);
    const stray = checked("Subset", "indices", listOf(count), indices).find((index) => index >= length);
    if (stray !== undefined)
      throw new CressetError("index", `Subset: index ${stray} is out of range for ${length} samples`);
    [this.dataset, this.indices] = [whole, indices];
  }

  /** The number of samples. */
  get length(): number {
    return this.indices.length;
  }

  /** The sample at `index` of the subset. */
  at(index: number): Sample | undefined {
    const position = this.indices.at(index);
    return position === undefined ? undefined : this.dataset.at(position);
  }
}

/** Deals the samples out at random into subsets of these lengths, which may be shares that add up to 1. */
export function randomSplit<Sample>(
  whole: Dataset<Sample>,
  lengths: readonly number[],
  generator?: Generator | null | { generator?: Generator | null },
): Subset<Sample>[];
export function randomSplit(...args: unknown[]): Subset<unknown>[] {
  const given = bind(
    "randomSplit",
    [
      ["dataset", dataset],
      ["lengths", listOf(real)],
      ["generator", generator, null],
    ] as const,
    args,
  );
  const total = given.dataset.length;
  const lengths = Math.abs(sum(given.lengths) - 1) < 1e-9 ? apportioned(given.lengths, total) : given.lengths;
  if (!lengths.every(count.admits) || sum(lengths) !== total) {
    throw new CressetError(
      "value",
      `randomSplit: [${given.lengths.join(", ")}] must add up to 1, or to the ${total} samples`,
    );
  }
  const order = shuffled(total, given.generator);
  return lengths.map((length) => new Subset(given.dataset, order.splice(0, length)));
}

/** The numbers below `length`, in a random order. */
export function shuffled(length: number, generator: Generator | null): number[] {
  return scope(() => randperm(length, { generator }).tolistSync() as number[]);
}

/** The batch at `indices` with one gather for each tensor, if the samples are plain slices of tensors. */
export function gathered(from: Dataset<unknown>, indices: readonly number[]): Tensor[] | undefined {
  if (from instanceof Subset && from.at === Subset.prototype.at) {
    return gathered(
      from.dataset,
      indices.map((index) => from.indices[index] as number),
    );
  }
  if (!(from instanceof TensorDataset && from.at === TensorDataset.prototype.at)) return undefined;
  const rows = tensor(Int32Array.from(indices));
  return (from as TensorDataset).tensors.map((each) => each.indexSelect(0, rows));
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

/** What rounding down leaves over goes to the first ones. */
function apportioned(shares: readonly number[], total: number): number[] {
  const floors = shares.map((share) => Math.floor(share * total));
  return floors.map((floor, at) => floor + Number(at < total - sum(floors)));
}
