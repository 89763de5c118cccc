// Batches of a dataset, in order or shuffled.

import type { Generator } from "../../random.js";
import { scope } from "../../scope.js";
import { bind, type Bound, callable, checked, count, flag, generator, orNull, positive } from "../../signature.js";
import { type Collated, defaultCollate } from "./collate.js";
import { type Dataset, dataset, gathered, shuffled } from "./datasets.js";

/** What a {@link DataLoader} takes. */
export interface DataLoaderOptions<Sample, Batch> {
  /** The samples in a batch: 1 by default. */
  batchSize?: number;
  /** Whether each epoch has a new random order. */
  shuffle?: boolean;
  /** Whether to leave out a last batch that is not full. */
  dropLast?: boolean;
  /** Makes a batch of samples, instead of `defaultCollate`. */
  collateFn?: ((samples: Sample[]) => Batch) | null;
  /** Where the order comes from, instead of the default generator. */
  generator?: Generator | null;
  /** Taken and ignored: batches are made on the calling thread. */
  numWorkers?: number;
  /** Taken and ignored. */
  pinMemory?: boolean;
}

const SIGNATURE = [
  ["batchSize", positive, 1],
  ["shuffle", flag, false],
  ["dropLast", flag, false],
  ["collateFn", orNull(callable<(samples: unknown[]) => unknown>()), null],
  ["generator", generator, null],
  ["numWorkers", count, 0],
  ["pinMemory", flag, false],
] as const;

/** The batches of a dataset. Each pass over it is an epoch. */
export class DataLoader<Sample, Batch = Collated<Sample>> {
  readonly dataset: Dataset<Sample>;
  readonly batchSize: number;
  readonly #settings: Bound<typeof SIGNATURE>;

  constructor(dataset: Dataset<Sample>, options?: DataLoaderOptions<Sample, Batch>);
  constructor(
    dataset: Dataset<Sample>,
    batchSize: number,
    shuffle?: boolean | Omit<DataLoaderOptions<Sample, Batch>, "batchSize">,
  );
  constructor(samples: Dataset<Sample>, ...args: unknown[]) {
    this.dataset = checked("DataLoader", "dataset", dataset, samples) as Dataset<Sample>;
    this.#settings = bind("DataLoader", SIGNATURE, args);
    this.batchSize = this.#settings.batchSize;
  }

  /** The number of batches in an epoch. */
  get length(): number {
    return (this.#settings.dropLast ? Math.floor : Math.ceil)(this.dataset.length / this.batchSize);
  }

  /** The batches of one epoch. Their tensors are copies, on the samples' device. */
  *[Symbol.iterator](): IterableIterator<Batch> {
    const { dataset, batchSize, length } = this;
    const { shuffle, generator, collateFn } = this.#settings;
    const order = shuffle ? shuffled(dataset.length, generator) : Array.from({ length: dataset.length }, (_, at) => at);
    for (let number = 0; number < length; number++) {
      const indices = order.slice(number * batchSize, (number + 1) * batchSize);
      const samples = () => indices.map((index) => dataset.at(index));
      // A dataset or a `collateFn` of the user's may hold on to the tensors that it makes, so it runs in no scope.
      if (collateFn) yield collateFn(samples()) as Batch;
      else yield (scope(() => gathered(dataset, indices)) ?? defaultCollate(samples())) as Batch;
    }
  }
}
