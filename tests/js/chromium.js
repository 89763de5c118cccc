// Opens `page.html` in headless Chromium.
//
// `CHROMIUM` is the browser's path and `CRESSET_DEVICES` the devices to test; `cargo xtask test` sets both.

import assert from "node:assert/strict";
import { chromium } from "playwright-core";
import { serve } from "../../xtask/js/server.js";

const { CHROMIUM = "/usr/bin/chromium", CRESSET_DEVICES = "cpu,gpu" } = process.env;

/** What `fixtures/select.js` reads. */
const selection = Object.entries(process.env).filter(([name]) => ["CASE", "ONE_IN"].includes(name));

export const devices = CRESSET_DEVICES.split(",").filter(Boolean);

/**
 * A page that has started the runtime for `device`, and lasts as long as the test.
 * @param {import("node:test").TestContext} context
 * @param {string} device
 */
export async function openPage(context, device) {
  const server = await serve();
  context.after(server.close);
  const browser = await chromium.launch({
    executablePath: CHROMIUM,
    args: ["--enable-unsafe-webgpu", "--disable-quic"],
  });
  context.after(() => browser.close());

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
  return { page, runner, complaints };
}
