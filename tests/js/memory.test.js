// Loads a 350 MB safetensors file, and measures the memory that it takes.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { appendFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { serveFolder } from "../../xtask/js/server.js";
import { devices, openPage } from "./chromium.js";
import { temporaryFolder } from "./temporary.js";

/** The sizes of distilgpt2's tensors, with an attention mask for each layer. */
const LAYER = [768, 768, 1024 * 1024, 768 * 2304, 2304, 768 * 768, 768, 768, 768, 768 * 3072, 3072, 3072 * 768, 768];
const COUNTS = [50257 * 768, 1024 * 768, ...Array.from({ length: 6 }, () => LAYER).flat(), 768, 768];
const BYTES = 4 * COUNTS.reduce((sum, count) => sum + count);
/** Each tensor is filled with its position, so this is the sum of their last elements. */
const CHECKSUM = (COUNTS.length * (COUNTS.length - 1)) / 2;

/** @param {string} path */
function writeFile(path) {
  let end = 0;
  const entries = COUNTS.map((count) => ({ dtype: "F32", shape: [count], data_offsets: [end, (end += 4 * count)] }));
  const header = JSON.stringify(Object.fromEntries(entries.entries()));
  appendFileSync(path, new Uint8Array(BigUint64Array.of(BigInt(header.length)).buffer));
  appendFileSync(path, header);
  for (const [at, count] of COUNTS.entries())
    appendFileSync(path, new Uint8Array(new Float32Array(count).fill(at).buffer));
}

/**
 * It runs as text, in a process or a page of its own.
 * @param {string} source
 * @param {import("cresset").Device} device
 */
async function loadAndSum(source, device) {
  const torch = await import("cresset");
  const tensors = Object.values(await torch.load(source, { device }));
  const lasts = await Promise.all(tensors.map((tensor) => tensor.get(-1).item()));
  return lasts.reduce((sum, last) => sum + last);
}

await test(`a safetensors file of ${Math.round(BYTES / 1e6)} MB`, async (suite) => {
  const path = join(temporaryFolder(suite), "model.safetensors");
  writeFile(path);
  const server = await serveFolder(dirname(path));
  suite.after(server.close);
  const url = `${server.origin}/model.safetensors`;

  for (const [kind, source] of Object.entries({ path, URL: url })) {
    await suite.test(`from a ${kind}, grows Node's peak resident memory by at most 1.2 times that`, async (context) => {
      const program = `
        await (await import("cresset")).init();
        // Node loads its HTTP client at the first request.
        await fetch("${url}", { method: "HEAD" });
        const before = process.memoryUsage.rss();
        const sum = await (${loadAndSum.toString()})(${JSON.stringify(source)}, "cpu");
        console.log(sum, 1024 * process.resourceUsage().maxRSS - before);`;
      const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program]);
      const [sum, growth = NaN] = stdout.split(" ").map(parseFloat);
      context.diagnostic(`${(growth / BYTES).toFixed(2)} times`);
      assert.equal(sum, CHECKSUM);
      assert.ok(growth <= 1.2 * BYTES);
    });
  }

  const skip = !devices.includes("gpu");
  await suite.test("bound for the GPU, takes under 128 MB of wasm memory", { skip }, async (context) => {
    const { page, runner, complaints } = await openPage(context, "gpu");
    assert.equal(await page.evaluate(`(${loadAndSum.toString()})("${url}", "gpu")`), CHECKSUM);
    // A wasm memory never shrinks, so its size is its peak.
    const bytes = await runner.evaluate((inPage) => inPage.wasmBytes());
    context.diagnostic(`${Math.round(bytes / 1e6)} MB`);
    assert.ok(bytes < 128e6);
    assert.deepEqual(complaints, []);
  });
});
