// Builds the site, serves it under the base path `/web/`, and starts headless Chromium.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { build } from "vite";
import { serveSite } from "../../../xtask/js/server.js";

export async function openSite() {
  const outDir = mkdtempSync(join(tmpdir(), "cresset-"));
  await build({ root: join(import.meta.dirname, "../../../web"), build: { outDir, emptyOutDir: true } });
  const executablePath = process.env.CHROMIUM ?? "/usr/bin/chromium";
  const browser = await chromium.launch({ executablePath, args: ["--enable-unsafe-webgpu", "--disable-quic"] });
  const server = await serveSite(outDir);
  const close = async () => {
    await browser.close();
    server.close();
    rmSync(outDir, { recursive: true });
  };
  return { browser, origin: server.origin, close };
}
