// Works the site's pages as a visitor would.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

/** @import { Page } from "playwright-core" */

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

/** Each step's loss so far, on the page "Train". @param {Page} page */
export async function losses(page) {
  const [, ...lines] = String(await downloaded(page, "#log"))
    .trim()
    .split("\n");
  return lines.map((line) => Number(line.split(",")[1]));
}

/** @type {(page: Page, step: number) => Promise<void>} */
export async function pauseAfter(page, step) {
  await page.waitForFunction((least) => Number(document.querySelector("#step")?.textContent) >= least, step);
  await press(page, "#go");
  assert.equal(await outcome(page), "");
  assert.equal(await page.innerText("[role=status]"), "Paused");
}

/**
 * Fills in the page "Write" for a model of the visitor's own. By default it is not quantised.
 * @param {Page} page
 * @param {{ model: string, quantize?: string, chat?: boolean, prompt?: string, tokens?: string, temperature?: string,
 *   seed?: string }} settings
 */
export async function chooseToWrite(page, { quantize = "", chat = false, ...fields }) {
  await page.getByLabel("Another").check();
  for (const [name, value] of Object.entries(fields)) await page.fill(`[name=${name}]`, value);
  await page.check(`[name=quantize][value="${quantize}"]`);
  await page.setChecked("[name=chat]", chat);
}

/**
 * Has the page "Write" write, and gives its error message.
 * @type {(...given: Parameters<typeof chooseToWrite>) => Promise<string>}
 */
export async function askToWrite(page, settings) {
  await chooseToWrite(page, settings);
  await page.click("#go");
  return outcome(page);
}
