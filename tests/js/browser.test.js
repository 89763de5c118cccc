// Runs every case in headless Chromium, on the CPU and on WebGPU at its default limits.
//
// `CHROMIUM` is the browser's path and `CRESSET_DEVICES` the devices; `cargo xtask test browser` sets both.

import assert from "node:assert/strict";
import { test } from "node:test";
import { chromium } from "playwright-core";
import { serve } from "../../xtask/js/server.js";
import { files } from "./files.js";

const { CHROMIUM = "/usr/bin/chromium", CRESSET_DEVICES = "cpu,gpu" } = process.env;
/** What `fixtures/select.js` reads. */
const selection = Object.entries(process.env).filter(([name]) => ["CASE", "ONE_IN"].includes(name));

for (const device of CRESSET_DEVICES.split(",")) {
  await test(`Chromium, ${device}`, async (suite) => {
    const server = await serve();
    suite.after(server.close);
    const browser = await chromium.launch({
      executablePath: CHROMIUM,
      args: ["--enable-unsafe-webgpu", "--disable-quic"],
    });
    suite.after(() => browser.close());

    // WebGPU reports many faults only to the console.
    /** @type {string[]} */
    const complaints = [];
    const page = await browser.newPage();
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (message) => /error|warning/.test(message.type()) && complaints.push(message.text()));

    const query = new URLSearchParams({ device, ...Object.fromEntries(selection) });
    await page.goto(`${server.origin}/tests/js/page.html?${query.toString()}`);
    assert.deepEqual(complaints, []);
    /** @type {import("playwright-core").JSHandle<typeof import("./page.js").runner>} */
    const runner = await page.evaluateHandle("runner");
    await runner.evaluate((inPage) => inPage.start());

    for (const file of files) {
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
