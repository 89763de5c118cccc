// A small convolutional network and its training, in Node and on a page alike.

import * as torch from "cresset";

const { nn } = torch;
const F = nn.functional;
export const BATCH = 64;
const TEST_BATCH = 250;

/** @typedef {import("./fashion-mnist.js").Samples} Samples */

export class Cnn extends nn.Module {
  conv1 = new nn.Conv2d(1, 16, 3, { padding: 1 });
  conv2 = new nn.Conv2d(16, 32, 3, { padding: 1 });
  fc = new nn.Linear(32 * 7 * 7, 10);

  /**
   * @override
   * @param {torch.Tensor} images
   */
  forward(images) {
    let x = F.maxPool2d(this.conv1.forward(images).relu(), 2);
    x = F.maxPool2d(this.conv2.forward(x).relu(), 2);
    return this.fc.forward(x.flatten(1));
  }
}

/**
 * Goes through the samples once, in a random order, and yields each step's loss.
 * @param {Cnn} model
 * @param {torch.optim.Optimizer} optimizer
 * @param {Samples} samples
 */
export async function* epoch(model, optimizer, samples) {
  for (const positions of torch.randperm(samples.count).to(samples.labels.device).split(BATCH)) {
    const { images, labels } = samples.batch(positions);
    const loss = F.crossEntropy(model.forward(images), labels);
    optimizer.zeroGrad();
    loss.backward();
    optimizer.step();
    yield await loss.item();
  }
}

/**
 * The share of the samples that the model gets right.
 * @param {Cnn} model
 * @param {Samples} samples
 */
export async function accuracy(model, samples) {
  let hits = 0;
  for (const positions of torch.arange(samples.count, { device: samples.labels.device }).split(TEST_BATCH)) {
    const { images, labels } = samples.batch(positions);
    const scores = torch.noGrad(() => model.forward(images));
    hits += await scores.argmax(1).eq(labels).sum().item();
  }
  return hits / samples.count;
}
