// Trains for long with no clean-up, holds the memory to its bound, and prints the cost in time: `cargo xtask soak`.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as torch from "cresset";
import { devices, openPage } from "./chromium.js";
import { soak } from "./soak.js";

const { STEPS = 5000, GPU_STEPS = 200 } = process.env;
/** What makes 5,000 steps leave over 20 GB. On the GPU, results that are fused away take no memory. */
const GARBAGE_PER_STEP = { cpu: 4e6, gpu: 2e6 };

/**
 * @param {import("node:test").TestContext} context
 * @param {number} leastGarbage
 * @param {Awaited<ReturnType<typeof soak>>} outcome
 */
function judge(context, leastGarbage, { garbage, extraPeak, scopedSeconds, bareSeconds, hasLearnt }) {
  const time = `${(bareSeconds / scopedSeconds).toFixed(2)} times its ${scopedSeconds.toFixed(1)} s`;
  context.diagnostic(`${(garbage / 1e9).toFixed(1)} GB left; ${Math.round(extraPeak / 1e6)} MB above scope, ${time}`);
  assert.ok(hasLearnt && garbage > leastGarbage && extraPeak < 256e6);
}

await test(`${STEPS} steps in Node`, async (context) => {
  await torch.init({ gpu: false, threads: 1 });
  judge(context, Number(STEPS) * GARBAGE_PER_STEP.cpu, await soak("cpu", Number(STEPS)));
});

for (const device of devices) {
  const steps = Number(device === "cpu" ? STEPS : GPU_STEPS);
  await test(`${steps} steps in Chromium, ${device}`, async (context) => {
    const { page, complaints } = await openPage(context, device);
    /** @type {Awaited<ReturnType<typeof soak>>} */
    const outcome = await page.evaluate(`import("/tests/js/soak.js").then(({ soak }) => soak("${device}", ${steps}))`);
    judge(context, steps * GARBAGE_PER_STEP[device === "cpu" ? "cpu" : "gpu"], outcome);
    assert.deepEqual(complaints, []);
  });
}
