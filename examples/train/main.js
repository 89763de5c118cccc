// Trains a small convolutional network on Fashion-MNIST in Node, with the flags of main.rs.

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import * as torch from "cresset";
import { pickDevice } from "../common/device.js";
import { cached } from "../common/download.js";
import { run, wholeNumber } from "../common/program.js";
import { accuracy, Cnn, epoch } from "./cnn.js";
import { HOME, Samples } from "./fashion-mnist.js";

const DEBIAN = "/usr/share/datasets/fashion-mnist";

await run(async () => {
  const { values: flags } = parseArgs({
    options: {
      data: { type: "string" },
      device: { type: "string" },
      epochs: { type: "string", default: "1" },
      steps: { type: "string" },
      "log-every": { type: "string", default: "100" },
      seed: { type: "string", default: "0" },
      out: { type: "string", default: "fashion-cnn.safetensors" },
    },
  });
  const epochs = wholeNumber("epochs", flags.epochs);
  const steps = flags.steps === undefined ? Infinity : wholeNumber("steps", flags.steps);
  const logEvery = wholeNumber("log-every", flags["log-every"]);
  const { device, described } = await pickDevice(flags.device);
  const folder = flags.data ?? (existsSync(DEBIAN) ? DEBIAN : undefined);
  /** @param {string} name */
  const open = async (name) => new Blob([await readFile(await locate(folder, name))]);
  const [training, testing] = [await Samples.load("train", open, device), await Samples.load("t10k", open, device)];

  torch.manualSeed(wholeNumber("seed", flags.seed));
  const model = new Cnn().to(device);
  const optimizer = new torch.optim.Adam(model.parameters(), { lr: 1e-3 });
  console.error(`training on ${described}`);

  let step = 0;
  epochs: for (let number = 1; number <= epochs && step < steps; number++) {
    const start = performance.now();
    for await (const loss of epoch(model, optimizer, training)) {
      if (++step % logEvery === 0) console.log(`step ${step}: loss ${loss.toFixed(5)}`);
      if (step === steps) break epochs;
    }
    console.log(`epoch ${number}: test accuracy ${(100 * (await accuracy(model, testing))).toFixed(2)}%`);
    console.error(`epoch ${number} took ${((performance.now() - start) / 1000).toFixed(1)} s`);
  }
  await torch.save(model.stateDict(), flags.out);
  console.error(`saved ${flags.out}`);
});

/**
 * @param {string | undefined} folder
 * @param {string} name
 */
async function locate(folder, name) {
  if (folder === undefined) return cached(`${HOME}/${name}.gz`, `fashion-mnist/${name}.gz`);
  return join(folder, existsSync(join(folder, name)) ? name : `${name}.gz`);
}
