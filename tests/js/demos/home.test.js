// The first page, and what all pages share.

import assert from "node:assert/strict";
import { devices, outcome, press, testPage, withoutWebGpu } from "./site.js";

for (const device of devices) {
  testPage(`home, ${device}: the loss falls from the start`, `?device=${device}`, async (page) => {
    assert.equal(await page.getAttribute("#badge", "data-device"), device);
    // A guess among three arms has a loss of 1.099.
    await page.getByText(/loss 0\./).waitFor();
  });
}

testPage("home: without WebGPU it runs on the CPU, and says why", "", async (page) => {
  await withoutWebGpu(page);
  assert.ok(await page.isDisabled("[name=device][value=gpu]"));
  assert.match(await page.innerText("#badge"), /no WebGPU/);
  assert.equal(await outcome(page), "");
  assert.match(await page.innerText("[role=status]"), /(9[89]|100)% right/);
  await press(page, "#again");
  await page.waitForSelector("body[data-busy]");
});
