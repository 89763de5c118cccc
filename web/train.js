// The page on which a network learns.

import * as torch from "cresset";
import { pickDevice } from "../examples/common/device.js";
import { accuracy, Cnn, epoch } from "../examples/train/cnn.js";
import { HOME, Samples } from "../examples/train/fashion-mnist.js";
import { breathe, download, find, onSubmit, output, report } from "./page.js";

const weights = find("#weights", HTMLAnchorElement);

onSubmit(async (field) => {
  const { device, described } = await pickDevice(field("device") || undefined);
  report("Loading the data");
  const training = await Samples.load("train", open, device);
  torch.manualSeed(0);
  const model = new Cnn().to(device);
  const optimizer = new torch.optim.Adam(model.parameters(), { lr: 1e-3 });

  const steps = Number(field("steps")) || Infinity;
  const logEvery = steps <= 100 ? 1 : 50;
  let step = 0;
  for await (const loss of epoch(model, optimizer, training)) {
    report(`Step ${++step}, on ${described}`);
    if (step % logEvery === 0) output.append(`step ${step}: loss ${loss.toFixed(5)}\n`);
    if (step === steps) break;
    await breathe();
  }
  URL.revokeObjectURL(weights.href);
  weights.href = URL.createObjectURL(new Blob([await torch.save(model.stateDict())]));
  weights.hidden = false;

  if (step < steps) {
    report("Measuring the accuracy");
    const testing = await Samples.load("t10k", open, device);
    output.append(`test accuracy ${(await accuracy(model, testing)).toFixed(2)}%\n`);
  }
  report(`Done, on ${described}`);
});

/** @param {string} name */
async function open(name) {
  const picked = [...(find("[name=data]", HTMLInputElement).files ?? [])];
  if (picked.length === 0) return (await download(`${HOME}/${name}.gz`)).blob();
  const file = picked.find((candidate) => candidate.name.startsWith(name));
  if (!file) throw new Error(`${name} is not among the files that you picked`);
  return file;
}
