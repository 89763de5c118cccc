// The loop that the first page runs, and shows.

import * as torch from "cresset";

const { Linear, ReLU, Sequential, functional: F } = torch.nn;

/**
 * @param {torch.Tensor} points
 * @param {torch.Tensor} labels
 */
export async function* learn(points, labels) {
  // prettier-ignore
  const model = new Sequential(
    new Linear(2, 48), new ReLU(),
    new Linear(48, 48), new ReLU(),
    new Linear(48, 3),
  ).to(points.device);
  const params = model.parameters();
  const adam = new torch.optim.Adam(params, { lr: 0.01 });

  for (;;) {
    const scores = model.forward(points);
    const loss = F.crossEntropy(scores, labels);
    adam.zeroGrad();
    loss.backward();
    adam.step();
    yield { model, scores, loss: await loss.item() };
  }
}
