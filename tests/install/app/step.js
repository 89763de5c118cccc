// The training step that every setting runs. Its numbers are exact: the loss falls from 1 to 0.25.

import * as torch from "cresset";

/** Enough for a product to be shared among threads. */
const SIZE = 256;

/** @param {torch.Device} device */
async function losses(device) {
  const model = new torch.nn.Linear(SIZE, SIZE, { bias: false, device });
  torch.nn.init.zeros_(model.weight);
  const optimizer = new torch.optim.SGD(model.parameters(), { lr: 0.25 });
  const ones = torch.ones([SIZE, SIZE], { device });
  const loss = () => torch.nn.functional.mseLoss(model.forward(ones), ones);
  const before = loss();
  before.backward();
  optimizer.step();
  return [await before.item(), await loss().item()];
}

/** Trains on each device that there is, and prints the line that the test reads. */
export async function train() {
  await torch.init({ threads: 2 });
  const hasGpu = Object.keys(torch.gpu.info().limits).length > 0;
  const [cpu, gpu] = [await losses("cpu"), hasGpu ? await losses("gpu") : undefined];
  console.log(`trained ${JSON.stringify({ threads: torch.getNumThreads(), cpu, gpu })}`);
}
