// Runs every case in headless Chromium, on the CPU and on WebGPU at its default limits.

import assert from "node:assert/strict";
import { test } from "node:test";
import { caseFiles } from "./case-files.js";
import { devices, openPage } from "./chromium.js";

for (const device of devices) {
  await test(`Chromium, ${device}`, async (suite) => {
    const { page, runner, complaints } = await openPage(suite, device);

    // Node 20 cannot parse it, so no file of cases can hold it.
    await suite.test("using disposes a tensor", async () => {
      const program = `import("cresset").then((torch) => {
        const x = torch.ones([1]);
        { using borrowed = x; }
        return String(x);
      })`;
      assert.equal(await page.evaluate(program), "tensor(<disposed>)");
    });

    await suite.test("an isolated page has the threads that it asks for", async () => {
      const program = `import("cresset").then((torch) => torch.getNumThreads())`;
      assert.equal(await page.evaluate(program), device === "cpu" ? 2 : 1);
    });

    for (const file of caseFiles) {
      const names = await runner.evaluate((inPage, name) => inPage.open(name), file);
      for (const [position, name] of names.entries()) {
        await suite.test(`${file}: ${name}`, async () => {
          complaints.length = 0;
          await runner.evaluate((inPage, at) => inPage.run(at), position);
          assert.deepEqual(complaints, []);
        });
      }
    }
  });
}
