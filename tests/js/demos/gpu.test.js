// The demo "Your GPU".

import assert from "node:assert/strict";
import { read } from "../fixtures/answers.js";
import { select } from "../fixtures/select.js";
import { devices, outcome, press, testPage, withoutWebGpu } from "./site.js";

/** @type {(page: import("playwright-core").Page, name: string) => Promise<string>} */
async function runOne(page, name) {
  await press(page, `[name=${name}]`);
  assert.equal(await outcome(page), "");
  return page.inputValue("#report");
}

for (const device of /** @type {import("cresset").Device[]} */ (devices)) {
  testPage(`gpu, ${device}: a family agrees, and a workload is timed`, `gpu/?device=${device}`, async (page) => {
    assert.equal(await outcome(page), "");
    const cases = select(await read("creation"), device).length;
    assert.match(
      await runOne(page, "creation"),
      RegExp(`on the ${device.toUpperCase()}\n\n1 of \\d+ families: all ${cases} agree`),
    );
    const report = await runOne(page, device === "gpu" ? "queue256" : "matmul256");
    assert.match(report, RegExp(`256, ${device.toUpperCase()}: [\\d.]+ .?s, [\\d.]+ GFLOP/s`));

    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await press(page, "#copy");
    await page.getByText("on your clipboard").waitFor();
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), report);
  });
}

testPage("gpu: a wrong answer is reported, and a run can be stopped", "gpu/", async (page) => {
  await withoutWebGpu(page);
  await outcome(page);
  await page.context().route(/\/pooling-.*\.jsonl$/, async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: (await response.text()).replace(/("outputs":.*?"values":")[^"]*/, "$1123") });
  });
  assert.match(await runOne(page, "pooling"), /1 of \d+ differ\.\n- `.*pool/);
  assert.match(await page.innerText("#failures"), /pool.*123/);
  assert.match(await runOne(page, "queue256"), /queue256, GPU: there is no WebGPU/);

  await press(page, "#all");
  await press(page, "#stop");
  assert.equal(await outcome(page), "");
  assert.match(await page.innerText("[role=status]"), /^Stopped/);
});
