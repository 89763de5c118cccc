// What a demo's tests need, and what every page is held to.
//
// With `SCREENSHOTS` set to a folder, each test leaves pictures of its page there: wide and narrow, light and dark.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { openSite } from "./open.js";

export { devices } from "../chromium.js";
export * from "./driving.js";

/** @import { Page } from "playwright-core" */

const { SCREENSHOTS } = process.env;
const WIDE = { width: 1280, height: 800 };
const NARROW = { width: 375, height: 740 };

/** Text that makes an element if a page takes it for HTML. */
export const MARKUP = "<img src=x id=injected>";

const { browser, origin, close } = await openSite();
after(close);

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

    await page.goto(`${origin}/web/${address}`);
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
 * @param {Page} page
 * @param {string} stem
 */
async function photograph(page, stem) {
  for (const [width, viewport] of Object.entries({ wide: WIDE, narrow: NARROW })) {
    for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
      await page.setViewportSize(viewport);
      await page.emulateMedia({ colorScheme });
      // Sticky bars then stand where a visitor first sees them.
      await page.evaluate(() => scrollTo(0, 0));
      await page.screenshot({ path: `${stem}-${width}-${colorScheme}.png`, fullPage: true, animations: "disabled" });
    }
  }
}
