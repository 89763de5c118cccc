// Builds the site, serves it under a base path, and opens its pages in headless Chromium.
//
// With `SCREENSHOTS` set to a folder, each test leaves pictures of its page there: wide and narrow, light and dark.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { chromium } from "playwright-core";
import { build } from "vite";
import { serveSite } from "../../../xtask/js/server.js";

export { devices } from "../chromium.js";

/** @import { Page } from "playwright-core" */

const { CHROMIUM = "/usr/bin/chromium", SCREENSHOTS } = process.env;
const WIDE = { width: 1280, height: 800 };
const NARROW = { width: 375, height: 740 };

/** Text that shows in the page's markup as an image if the page takes it for HTML. */
export const MARKUP = "<img src=x id=injected>";

const outDir = mkdtempSync(join(tmpdir(), "cresset-"));
await build({ root: join(import.meta.dirname, "../../../web"), build: { outDir, emptyOutDir: true } });
const server = await serveSite(outDir);
const launch = (/** @type {string[]} */ ...args) => chromium.launch({ executablePath: CHROMIUM, args });
const browser = await launch("--enable-unsafe-webgpu", "--disable-quic");
after(async () => {
  await browser.close();
  server.close();
  rmSync(outDir, { recursive: true });
});

/**
 * Tests a page once its worker has started. It must also log no error, ask nothing of another host, take no text for
 * markup, and fit a phone.
 * @param {string} name
 * @param {string} address within the site, such as `train/?device=gpu`
 * @param {(page: Page, context: import("node:test").TestContext) => Promise<void>} body
 */
export function testPage(name, address, body) {
  void test(name, async (context) => {
    const page = await browser.newPage({ viewport: WIDE });
    context.after(() => page.close());
    page.setDefaultTimeout(120_000);

    /** @type {string[]} */
    const complaints = [];
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (message) => /error|warning/.test(message.type()) && complaints.push(message.text()));
    page.on("request", (request) => {
      if (!/^(blob:|data:|http:\/\/127\.0\.0\.1:)/.test(request.url())) complaints.push(`fetched ${request.url()}`);
    });

    await page.goto(`${server.origin}/web/${address}`);
    await page.waitForSelector("#badge[data-device], [role=alert]:not(:empty)");
    assert.equal(await page.textContent("[role=alert]"), "");
    await body(page, context);
    if (SCREENSHOTS) await photograph(page, join(SCREENSHOTS, name.replace(/\W+/g, "-").slice(0, 40)));

    assert.deepEqual(complaints, []);
    assert.equal(await page.locator("#injected").count(), 0, "text was taken for markup");
    await page.setViewportSize(NARROW);
    await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth, null, { timeout: 10_000 });
  });
}

/**
 * Waits until the page's job is over, and gives its error message, which is `""` if it went well.
 * @param {Page} page
 */
export async function outcome(page) {
  await page.waitForSelector("body:not([data-busy])");
  return (await page.textContent("[role=alert]")) ?? "";
}

/**
 * Works a control by keyboard alone: tabs to it, and presses a key.
 * @param {Page} page
 * @param {string} selector
 */
export async function press(page, selector, key = "Enter") {
  const hasFocus = () => page.locator(selector).evaluate((control) => control === document.activeElement);
  for (let tabs = 0; !(await hasFocus()); tabs++) {
    assert.ok(tabs < 60, `the keyboard does not reach ${selector}`);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press(key);
}

/**
 * @param {Page} page
 * @param {string} stem
 */
async function photograph(page, stem) {
  for (const [width, viewport] of Object.entries({ wide: WIDE, narrow: NARROW })) {
    for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
      await page.setViewportSize(viewport);
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${stem}-${width}-${colorScheme}.png`, fullPage: true, animations: "disabled" });
    }
  }
}

/**
 * Presses a button by keyboard, and gives the file that it downloads.
 * @param {Page} page
 * @param {string} selector
 */
export async function downloaded(page, selector) {
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, selector)]);
  return readFileSync(await download.path());
}

/**
 * Takes a page's WebGPU away, and loads it again.
 * @param {Page} page
 */
export async function withoutWebGpu(page) {
  await page.context().route(/\/worker-.*\.js$/, async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: `delete WorkerNavigator.prototype.gpu;${await response.text()}` });
  });
  await page.reload();
  await page.waitForSelector("#badge[data-device=cpu]");
}
