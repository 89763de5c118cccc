// Runs `generate` and `train` at full size, from Rust, Node and Chromium, on both devices: `cargo xtask examples`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { chromium } from "playwright-core";
import { modelFile } from "../../examples/common/download.js";
import { serve, serveFolder } from "../../xtask/js/server.js";

const { CHROMIUM = "/usr/bin/chromium", FASHION_MNIST = "/usr/share/datasets/fashion-mnist" } = process.env;
const PROMPT = "The history of the bicycle begins";
/** What PyTorch writes. */
const TEXT = `${PROMPT} with the introduction of the bicycle in the early 1900s. The bicycle was a`;

const scratch = mkdtempSync(join(tmpdir(), "cresset-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/** @typedef {(example: string, fields: Record<string, string>) => Promise<string> | string} Run gives what is printed */

/** @type {(command: (example: string) => string[]) => Run} */
const program = (command) => (example, fields) => {
  const [name = "", ...words] = command(example);
  const saving = { "log-every": "1", data: FASHION_MNIST, out: join(scratch, "cnn.safetensors") };
  const flags = Object.entries({ ...fields, ...(example === "train" && saving) }).map((pair) => `--${pair.join("=")}`);
  return execFileSync(name, [...words, ...flags], { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
};

/** @type {(...given: Parameters<Run>) => Promise<string>} */
async function onPage(example, fields) {
  const [site, model] = [await serve(), await serveModel()];
  const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--enable-unsafe-webgpu"] });
  try {
    const page = await browser.newPage();
    await page.goto(`${site.origin}/web/${example}.html`);
    if (example === "generate") await page.fill("[name=model]", model.origin);
    else
      await page.setInputFiles(
        "[name=data]",
        readdirSync(FASHION_MNIST).map((name) => join(FASHION_MNIST, name)),
      );
    for (const [name, value] of Object.entries(fields))
      await (name === "device" ? page.selectOption("[name=device]", value) : page.fill(`[name=${name}]`, value));
    await page.click("button");
    await page.waitForSelector("button:enabled", { timeout: 0 });
    assert.match(await page.innerText("[role=status]"), /^Done/);
    return await page.innerText("output");
  } finally {
    await browser.close();
    site.close();
    model.close();
  }
}

async function serveModel() {
  let path = "";
  for (const name of ["config.json", "tokenizer.json", "model.safetensors"])
    path = await modelFile("distilbert/distilgpt2", name);
  return serveFolder(dirname(path));
}

/** @type {(printed: string, label: string) => number[]} */
const numbers = (printed, label) => [...printed.matchAll(RegExp(`${label} ([\\d.]+)`, "g"))].map(([, n]) => Number(n));

const hosts = [
  { host: "Rust", hasGpu: true, run: program((name) => `cargo run --quiet --release --example ${name} --`.split(" ")) },
  { host: "Node", hasGpu: false, run: program((name) => ["node", `examples/${name}/main.js`]) },
  { host: "Chromium", hasGpu: true, run: onPage },
];

for (const { host, hasGpu, run } of hosts) {
  for (const device of hasGpu ? ["cpu", "gpu"] : ["cpu"]) {
    await test(`${host}, ${device}: generate writes what PyTorch does`, async () => {
      assert.equal((await run("generate", { prompt: PROMPT, tokens: "16", temperature: "0", device })).trim(), TEXT);
    });
  }

  /** @type {number[]} */
  let cpuLosses = [];
  await test(`${host}, cpu: train reaches 84% in one epoch`, async (t) => {
    const [accuracy = 0] = numbers(await run("train", { device: "cpu" }), "accuracy");
    t.diagnostic(`${accuracy}%`);
    assert.ok(accuracy >= 84);
    cpuLosses = numbers(await run("train", { device: "cpu", steps: "20" }), "loss");
  });

  if (!hasGpu) continue;
  await test(`${host}, gpu: train has the CPU's losses`, async (t) => {
    const losses = numbers(await run("train", { device: "gpu", steps: "20" }), "loss");
    const worst = Math.max(...losses.map((loss, step) => Math.abs(loss - (cpuLosses[step] ?? NaN))));
    t.diagnostic(`they differ by up to ${worst.toExponential(1)}`);
    assert.ok(losses.length === 20 && worst <= 1e-3);
  });
}
