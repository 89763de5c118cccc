// Opens a project's page in Chromium or Firefox, and gives the line that its training step prints.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { devices } from "../js/chromium.js";
import { temporaryFolder } from "../js/temporary.js";

const { CHROMIUM = "/usr/bin/chromium", FIREFOX = "firefox" } = process.env;

/**
 * An error or a warning in the console fails the test.
 * @param {string} url
 */
export async function inChromium(url) {
  const args = [
    "--disable-quic",
    devices.includes("gpu") ? "--enable-unsafe-webgpu" : "--disable-features=WebGPUService",
  ];
  const browser = await chromium.launch({ executablePath: CHROMIUM, args });
  try {
    const page = await browser.newPage();
    /** @type {Promise<string>} */
    const line = new Promise((resolve, reject) => {
      page.on("pageerror", reject);
      page.on("response", (response) => response.status() >= 400 && reject(new Error(`${response.url()} is missing`)));
      page.on("console", (message) => {
        if (/error|warning/.test(message.type())) reject(new Error(message.text()));
        else if (message.text().startsWith("trained ")) resolve(message.text());
      });
      setTimeout(reject, 120_000, new Error(`${url} did not train`)).unref();
    });
    const [response, printed] = await Promise.all([page.goto(url), line]);
    assert.ok(response?.ok());
    return printed;
  } finally {
    await browser.close();
  }
}

/**
 * Playwright drives only its own build of Firefox, so this has the real one print its console.
 * @param {import("./project.js").Project} project
 * @param {string} url
 */
export async function inFirefox(project, url) {
  const { hostname, port } = new URL(url);
  const preferences = {
    "devtools.console.stdout.content": true,
    "dom.webgpu.enabled": false,
    // Its own calls home go to the page's server, which has nothing for them.
    "network.proxy.type": 1,
    "network.proxy.http": hostname,
    "network.proxy.http_port": Number(port),
    "network.proxy.ssl": hostname,
    "network.proxy.ssl_port": Number(port),
    "network.proxy.allow_bypass": false,
    "network.proxy.failover_direct": false,
    "network.dns.disabled": true,
    "network.connectivity-service.enabled": false,
  };
  const profile = temporaryFolder(project.context);
  const lines = Object.entries(preferences).map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`);
  writeFileSync(join(profile, "user.js"), lines.join(""));
  const args = ["--headless", "--no-remote", "--profile", profile, url];
  return (await project.start(FIREFOX, args, /trained .*}/)).replaceAll("\\", "");
}
