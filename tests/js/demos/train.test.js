// The demo "Train".

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import * as torch from "cresset";
import { Cnn } from "../../../examples/train/cnn.js";
import { serveFolder } from "../../../xtask/js/server.js";
import { temporaryFolder } from "../temporary.js";
import { devices, downloaded, losses, MARKUP, outcome, pauseAfter, press, testPage } from "./site.js";

/** @type {number[]} */
let cpuLosses = [];

testPage("train, cpu: it learns shapes at once, and gives its weights", "train/?device=cpu", async (page) => {
  await pauseAfter(page, 3);
  const before = await losses(page);
  await press(page, "#go");
  await pauseAfter(page, 41);
  assert.ok(parseFloat(await page.innerText("#accuracy")) > 40);
  assert.equal(await page.locator("#predictions canvas").count(), 24);
  cpuLosses = await losses(page);
  assert.deepEqual(cpuLosses.slice(0, before.length), before);

  await torch.init();
  const { missingKeys } = new Cnn().loadStateDict(await torch.load(await downloaded(page, "#checkpoint")));
  assert.deepEqual(missingKeys, []);
});

if (devices.includes("gpu")) {
  testPage("train, gpu: it has the CPU's losses", "train/?device=gpu", async (page) => {
    await pauseAfter(page, 1);
    const gpuLosses = await losses(page);
    assert.ok(gpuLosses.length >= 2);
    for (const [step, loss] of gpuLosses.entries()) assert.ok(Math.abs(loss - (cpuLosses[step] ?? NaN)) < 1e-3);
    assert.ok((await downloaded(page, "#checkpoint")).length > 80_000);
  });
}

/** Fashion-MNIST's files, in which each class is a bright row. @param {string} folder */
function writeData(folder) {
  /** @type {(shape: number[], values: Uint8Array) => Buffer} */
  const idx = (shape, values) => {
    const header = Buffer.from(Uint32Array.of(0x800 + shape.length, ...shape).buffer).swap32();
    return gzipSync(Buffer.concat([header, values]));
  };
  return Object.entries({ train: 1280, t10k: 20 }).flatMap(([part, count]) => {
    const labels = Uint8Array.from({ length: count }, (_, at) => at % 10);
    const pixels = new Uint8Array(count * 784);
    labels.forEach((label, at) => pixels.fill(255, 784 * at + 56 * label, 784 * at + 56 * (label + 1)));
    const paths = /** @type {const} */ ([
      join(folder, `${part}-images-idx3-ubyte.gz`),
      join(folder, `${part}-labels-idx1-ubyte.gz`),
    ]);
    writeFileSync(paths[0], idx([count, 28, 28], pixels));
    writeFileSync(paths[1], idx([count], labels));
    return paths;
  });
}

testPage("train: Fashion-MNIST comes from a server or from files", "train/?device=cpu", async (page, context) => {
  const folder = temporaryFolder(context);
  const [paths, mirror] = [writeData(folder), await serveFolder(folder)];
  context.after(mirror.close);
  await page.goto(`${page.url()}&fashion=${mirror.origin}`);
  await page.waitForSelector("#step:not(:empty)");
  await press(page, "[value=shapes]", "ArrowRight");
  assert.equal(await outcome(page), "");
  assert.equal(await page.innerText("#step"), "20");
  assert.equal(await page.innerText("#accuracy"), "100.0%");
  assert.match(await page.innerText("#predictions"), /^T-shirt\n.*\nTrousers\n/);

  await page.setInputFiles("#files", { name: MARKUP, mimeType: "text/plain", buffer: Buffer.from("no data") });
  assert.equal(await outcome(page), `train-images-idx3-ubyte is not among the files picked: ${MARKUP}`);
  await page.setInputFiles("#files", paths);
  assert.equal(await outcome(page), "");
  assert.match(await page.innerText("[role=status]"), /^Done, after 20 steps/);
});
