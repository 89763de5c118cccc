// Runs `generate` and `train` at full size, from Rust, Node and Chromium, on both devices: `cargo xtask examples`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { modelFile } from "../../examples/common/download.js";
import { serveFolder } from "../../xtask/js/server.js";
import { askToWrite, losses, outcome, pauseAfter } from "./demos/driving.js";
import { openSite } from "./demos/open.js";

const { FASHION_MNIST = "/usr/share/datasets/fashion-mnist" } = process.env;
const PROMPT = "The history of the bicycle begins";
/** What PyTorch writes. */
const TEXT = `${PROMPT} with the introduction of the bicycle in the early 1900s. The bicycle was a`;
const GPT2 = "distilbert/distilgpt2";
const LLAMA = "HuggingFaceTB/SmolLM2-135M-Instruct";
const LLAMA_TEXT = `${PROMPT} in the 18th century, with the first recorded bicycle being invented by`;

const scratch = mkdtempSync(join(tmpdir(), "cresset-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/**
 * Runs an example with these flags, and gives what it prints.
 * @typedef {(example: string, fields: Record<string, string>) => Promise<string> | string} Run
 */

/** @type {(command: (example: string) => string[]) => Run} */
const program = (command) => (example, fields) => {
  const [name = "", ...words] = command(example);
  const saving = { "log-every": "1", data: FASHION_MNIST, out: join(scratch, "cnn.safetensors") };
  const flags = Object.entries({ ...fields, ...(example === "train" && saving) }).map(([flag, value]) =>
    value ? `--${flag}=${value}` : `--${flag}`,
  );
  return execFileSync(name, [...words, ...flags], { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
};

/** @type {(...given: Parameters<Run>) => Promise<string>} */
async function onPage(example, { device = "", ...fields }) {
  const { browser, origin, close } = await openSite();
  const page = await browser.newPage();
  page.setDefaultTimeout(0);
  try {
    await page.goto(`${origin}/web/${example === "train" ? "train" : "write"}/?device=${device}`);
    await page.waitForSelector(`#badge[data-device=${device}]`);
    return await (example === "train" ? train(page, Number(fields.steps)) : write(page, fields));
  } finally {
    await close();
  }
}

/** @type {(page: import("playwright-core").Page, fields: Record<string, string>) => Promise<string>} */
async function write(page, { model = GPT2, chat, ...fields }) {
  const server = await serveModel(model);
  try {
    assert.equal(await outcome(page), "");
    assert.equal(await askToWrite(page, { ...fields, model: server.origin, chat: chat !== undefined }), "");
    return await page.innerText("#text");
  } finally {
    server.close();
  }
}

/**
 * Without a number of steps, it trains for an epoch.
 * @type {(page: import("playwright-core").Page, steps: number) => Promise<string>}
 */
async function train(page, steps) {
  await page.setInputFiles(
    "#files",
    readdirSync(FASHION_MNIST).map((name) => join(FASHION_MNIST, name)),
  );
  await page.getByText(/of 938$/).waitFor();
  if (steps) await pauseAfter(page, steps);
  assert.equal(await outcome(page), "");
  if (!steps) return `accuracy ${await page.innerText("#accuracy")}`;
  return (await losses(page))
    .slice(0, steps)
    .map((loss) => `loss ${loss}`)
    .join("\n");
}

/** @param {string} model */
async function serveModel(model) {
  let path = "";
  for (const name of ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"])
    path = await modelFile(model, name);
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
    // On Chromium's software adapter it would take many minutes. The demo's own test runs a small Llama there.
    if (run === onPage && device === "gpu") continue;
    await test(`${host}, ${device}: a Llama writes and answers what PyTorch's does, with 8 bits too`, async () => {
      const greedy = { model: LLAMA, tokens: "16", temperature: "0", device };
      assert.equal((await run("generate", { ...greedy, prompt: PROMPT })).trim(), LLAMA_TEXT);
      const asking = { ...greedy, prompt: "What is the capital of France?", chat: "" };
      // After these seven tokens, ending and going on score within 0.3 of each other, which 8 bits can turn round.
      for (const fields of [asking, { ...asking, quantize: "int8", tokens: "7" }])
        assert.equal((await run("generate", fields)).trim(), "The capital of France is Paris.");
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
