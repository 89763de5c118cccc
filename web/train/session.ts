// One network's training, which goes on a little at a time.

import * as torch from "cresset";
import { accuracy, BATCH, Cnn, epoch } from "../../examples/train/cnn.js";
import { Samples } from "../../examples/train/fashion-mnist.js";
import type { DataSet } from "./data.js";

/** How long `advance` trains before it reports. */
const SLICE_MS = 100;
/** A quick test takes the first so many pictures, and comes at least ten steps after the last. */
const QUICK_TEST = 250;
const STEPS_PER_TEST = 10;
/** How many test pictures get a prediction on the page. */
const SHOWN = 24;

export interface Prediction {
  guess: string;
  confidence: number;
  truth: string;
}

export interface Test {
  accuracy: number;
  /** How many were tested. */
  pictures: number;
  predictions: Prediction[];
}

/** What one slice of training did. */
export interface Advance {
  losses: number[];
  picturesPerSecond: number;
  /** The steps in a round of training, at whose end all the test pictures count. */
  round: number;
  test?: Test;
}

export class Session {
  readonly #data: DataSet;
  readonly #model: Cnn;
  readonly #losses: AsyncGenerator<number, never>;
  #step = 0;
  #testedAt = -Infinity;

  constructor(data: DataSet) {
    this.#data = data;
    this.#model = new Cnn().to(data.training.labels.device);
    this.#losses = this.#train();
  }

  async advance(): Promise<Advance> {
    const { training, testing, epochs } = this.#data;
    const round = epochs * Math.ceil(training.count / BATCH);
    const [start, losses] = [performance.now(), [] as number[]];
    // The first step is a slice of its own, so that the page shows the network before it has learnt.
    do {
      losses.push((await this.#losses.next()).value);
      this.#step++;
    } while (this.#step % round !== 0 && this.#step > 1 && performance.now() - start < SLICE_MS);
    const advance = { losses, round, picturesPerSecond: (1000 * BATCH * losses.length) / (performance.now() - start) };

    const isOver = this.#step % round === 0;
    if (!isOver && this.#step < this.#testedAt + STEPS_PER_TEST) return advance;
    this.#testedAt = this.#step;
    const samples = isOver ? testing : this.#firstTests(QUICK_TEST);
    const share = await accuracy(this.#model, samples);
    return { ...advance, test: { accuracy: share, pictures: samples.count, predictions: await this.#predict() } };
  }

  /** The pictures that the predictions are for. */
  pictures(): Promise<ImageBitmap[]> {
    const bitmaps = this.#firstTests(SHOWN)
      .pixels.unbind(0)
      .map(async (pixels) => {
        const canvas = new OffscreenCanvas(1, 1);
        await torch.draw(pixels, canvas);
        return canvas.transferToImageBitmap();
      });
    return Promise.all(bitmaps);
  }

  /** The weights as a safetensors file. They are copied first, since training may go on while they are read. */
  checkpoint(): Promise<Uint8Array> {
    const copies = Object.entries(this.#model.stateDict()).map(([name, weight]) => [name, weight.clone()] as const);
    return torch.save(Object.fromEntries(copies));
  }

  async *#train(): AsyncGenerator<number, never> {
    const optimizer = new torch.optim.Adam(this.#model.parameters(), { lr: 1e-3 });
    for (;;) yield* epoch(this.#model, optimizer, this.#data.training);
  }

  #firstTests(count: number): Samples {
    const { pixels, labels } = this.#data.testing;
    return new Samples(pixels.get(`:${count}`), labels.get(`:${count}`));
  }

  async #predict(): Promise<Prediction[]> {
    const { pixels, labels } = this.#firstTests(SHOWN);
    const best = torch.noGrad(() => this.#model.forward(pixels.div(255)).softmax(1).max(1));
    const columns = await Promise.all([best[0], best[1], labels].map((column) => column.tolist()));
    const [confidences = [], guesses = [], truths = []] = columns as number[][];
    const name = (label = NaN) => this.#data.classes[label] ?? String(label);
    return confidences.map((confidence, at) => ({ confidence, guess: name(guesses[at]), truth: name(truths[at]) }));
  }
}
