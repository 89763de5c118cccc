// Serves the page that races the peers on WebGPU. With --quick, it checks the page in headless Chromium instead.

import { chromium } from "playwright-core";
import { serve } from "../../xtask/js/server.js";

const server = await serve();
const address = `${server.origin}/benches/gpu/index.html`;

if (process.argv.includes("--quick")) await check().finally(server.close);
else console.log(`Open ${address} in the browser to measure. Ctrl+C stops the server.`);

async function check() {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--enable-unsafe-webgpu"] });
  try {
    const page = await browser.newPage();
    await page.goto(`${address}?quick`);
    await page.waitForSelector("body[data-over]", { timeout: 600_000 });
    console.log(await page.innerText("body"));
    const ours = await page.locator("td:first-of-type").allInnerTexts();
    if (ours.length === 0 || ours.includes("failed")) process.exitCode = 1;
  } finally {
    await browser.close();
  }
}
