// Runs the cases of `faults/`, which would disturb any others. Each file has a runtime of its own.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { devices, openPage } from "./chromium.js";
import { load } from "./harness.js";

/** The files for Node, and the most MiB that the wasm's memory may grow to in each. */
const MEMORY_LIMITS = { "exhaustion.js": 128, "long-graphs.js": 2048 };

for (const [file, limit] of Object.entries(MEMORY_LIMITS)) {
  const path = `../faults/${file}`;
  for (const [position, { name }] of (await load(path)).entries()) {
    await test(`Node, in ${limit} MiB: ${name}`, async () => {
      const program = `
        await (await import("cresset")).init({ gpu: false, threads: 1 });
        const cases = await (await import("./tests/js/harness.js")).load("${path}");
        await cases[${position}].body({ device: "cpu" });`;
      const flags = [`--wasm-max-mem-pages=${16 * limit}`, "--input-type=module"];
      await promisify(execFile)(process.execPath, [...flags, "-e", program], { timeout: 300_000 });
    });
  }
}

await test("Chromium, gpu", { skip: !devices.includes("gpu") }, async (suite) => {
  const { runner, complaints } = await openPage(suite, "gpu");
  const names = await runner.evaluate((inPage) => inPage.open("../faults/gpu.js"));
  for (const [position, name] of names.entries()) {
    await suite.test(name, { timeout: 300_000 }, async () => {
      await runner.evaluate((inPage, at) => inPage.run(at), position);
      assert.deepEqual(complaints.splice(0), []);
    });
  }
});
