// Learns to tell three spirals apart.

import * as torch from "cresset";
import { host } from "../shared/host.js";
import { learn } from "./learn.js";

const POINTS_PER_ARM = 70;
/** The side of the map, in cells. */
const SIDE = 64;
/** Training ends at this loss, or after so many steps. */
const LOW_LOSS = 0.02;
const MOST_STEPS = 400;

/** The state of the training. Everything lies between -1 and 1. */
export interface Frame {
  step: number;
  loss: number;
  accuracy: number;
  /** `[x, y]`, for each point of each arm. */
  arms: [number, number][][];
  /** For each cell, row by row, the chance of each arm. */
  chances: Float32Array;
}

/** `[3, POINTS_PER_ARM, 2]`: arms that start a third of a turn apart, and wind about once, with a little noise. */
function makeSpirals(): torch.Tensor {
  const radius = torch.linspace(0.1, 0.92, POINTS_PER_ARM);
  const starts = torch.arange(3).mul((2 * Math.PI) / 3);
  const noise = torch.randn([3, POINTS_PER_ARM]).mul(0.17);
  const angle = radius.mul(6).add(starts.view(3, 1)).add(noise);
  return torch.stack([angle.cos().mul(radius), angle.sin().mul(radius)], 2);
}

const api = {
  async train(device: torch.Device, seed: number, show: (frame: Frame) => Promise<void>): Promise<void> {
    torch.manualSeed(seed);
    const spirals = makeSpirals();
    const arms = spirals.tolistSync() as Frame["arms"];
    const labels = torch.arange(3).repeatInterleave(POINTS_PER_ARM).to(device);
    const across = torch.linspace(1 / SIDE - 1, 1 - 1 / SIDE, SIDE, { device });
    const cells = torch.stack([across.expand(SIDE, SIDE), across.view(SIDE, 1).expand(SIDE, SIDE)], 2);

    let step = 0;
    for await (const { model, scores, loss } of learn(spirals.view(-1, 2).to(device), labels)) {
      step++;
      const accuracy = await scores.argmax(1).eq(labels).float().mean().item();
      const chances = await torch.scope(() => torch.noGrad(() => model.forward(cells).softmax(-1).toTypedArray()));
      await show({ step, loss, accuracy, arms, chances: chances as Float32Array });
      if (loss < LOW_LOSS || step === MOST_STEPS) break;
    }
  },
};

export type Api = typeof api;
host(api);
