// The browser. It is started once, so that no timing shares the cores with a start-up.

import { chromium } from "playwright-core";
import { serve } from "../../xtask/js/server.js";

/** @import { Adapter, Job } from "../web/measure.js" */

/** Chromium keeps a core busy for about a second after it opens a page, which would fall on the quickest to start. */
const SETTLING_MS = 1200;

/** @type {Awaited<ReturnType<typeof start>> | undefined} */
let session;

async function start() {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--enable-unsafe-webgpu"] });
  return { browser, server: await serve() };
}

export async function closeBrowser() {
  await session?.browser.close();
  session?.server.close();
}

/**
 * @param {string} adapter Its path in `benches/`.
 * @param {Job} job
 * @param {number} seconds How long to wait for it.
 */
export async function inFreshPage(adapter, job, seconds) {
  session ??= await start();
  const page = await session.browser.newPage();
  const deadline = setTimeout(() => void page.close({ reason: `no result in ${seconds} s` }), seconds * 1000);
  try {
    await page.goto(`${session.server.origin}/benches/web/index.html`);
    if (job.timing.warmUpMs > 0) await page.waitForTimeout(SETTLING_MS);
    return await page.evaluate(inPage, { adapter, job });
  } finally {
    clearTimeout(deadline);
    await page.close();
  }
}

/** @param {{ adapter: string, job: Job }} _ */
async function inPage({ adapter, job }) {
  if (!crossOriginIsolated) throw new Error("the page is not cross-origin isolated");
  // Some libraries size their pool of workers by this alone.
  Object.defineProperty(navigator, "hardwareConcurrency", { value: job.threads, configurable: true });
  /** @type {(path: string) => Promise<Adapter & typeof import("../web/measure.js")>} */
  const load = (path) => import(`/benches/${path}`);
  return (await load("web/measure.js")).measure(() => load(adapter), job);
}
