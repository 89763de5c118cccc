// Each place where people put the package, and how a user would run it there. Nothing is configured for cresset's
// sake but the headers that isolate a page, unless a setting's name says so.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { serveFolder } from "../../xtask/js/server.js";
import { devices } from "../js/chromium.js";
import { inChromium, inFirefox } from "./browsers.js";

/** @typedef {import("./project.js").Project} Project */
/**
 * @typedef {object} Setting
 * @property {string} name
 * @property {string[]} [tools] The packages that the project installs besides cresset.
 * @property {true} [inCi] Whether `cargo xtask test` tries it too.
 * @property {true} [inChromium]
 * @property {(project: Project) => unknown} run
 */

const ISOLATED = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };
const STRICT = { ...ISOLATED, "Content-Security-Policy": "script-src 'self' 'wasm-unsafe-eval'" };
const LOCAL_URL = /http:\/\/127\.0\.0\.1:\d+\S*/;
const ANY_PORT = ["--port", "0"];

/**
 * Checks the line that `app/step.js` printed.
 * @param {string} printed
 * @param {{ threads?: number, hasGpu?: boolean }} expected
 */
function check(printed, { threads = 2, hasGpu = devices.includes("gpu") } = {}) {
  const losses = [1, 0.25];
  const line = `trained ${JSON.stringify({ threads, cpu: losses, gpu: hasGpu ? losses : undefined })}`;
  assert.equal(/trained .*/.exec(printed)?.[0] ?? printed, line);
}

/** @param {string} url A page that is isolated. */
async function checkPageAndWorker(url) {
  check(await inChromium(url));
  check(await inChromium(`${url}?worker`));
}

/**
 * @param {Project} project
 * @param {string} folder
 * @param {Record<string, string>} headers
 */
async function host(project, folder, headers) {
  const server = await serveFolder(join(project.folder, folder), headers);
  project.context.after(server.close);
  return server.origin;
}

/**
 * Serves the project as it is. Without a bundler the package is imported by its path.
 * @param {Project} project
 * @param {Record<string, string>} headers
 * @param {string} origin Where the package comes from, if not from the page's own server.
 */
function hostUnbundled(project, headers, origin = ".") {
  const entry = `"${origin}/node_modules/cresset/pkg/dist/src/index.js"`;
  project.write("step.js", project.read("step.js").replace(`"cresset"`, entry));
  return host(project, ".", headers);
}

/**
 * @param {Project} project
 * @param {object} more Configuration that this version needs.
 */
async function vite(project, more = {}) {
  const program = "node_modules/vite/bin/vite.js";
  const config = { base: "/app/", server: { headers: ISOLATED }, ...more };
  project.write("vite.config.js", `export default ${JSON.stringify(config)}`);
  await checkPageAndWorker(
    await project.start(process.execPath, [program, "--host", "127.0.0.1", ...ANY_PORT], LOCAL_URL),
  );

  assert.doesNotMatch(project.node([program, "build", "--outDir", "dist/app"]), /warn|\(!\)/i);
  await checkPageAndWorker(`${await host(project, "dist", STRICT)}/app/`);
}

/**
 * @param {Project} project
 * @param {string} bundler
 */
async function next(project, bundler) {
  const program = "node_modules/next/dist/bin/next";
  const headers = [{ source: "/:path*", headers: Object.entries(ISOLATED).map(([key, value]) => ({ key, value })) }];
  project.copy("next");
  // Without the second, a build asks the internet about upgrades.
  const config = `{ headers: () => ${JSON.stringify(headers)}, experimental: { agentUpgrade: false } }`;
  project.write("next.config.js", `export default ${config}`);
  assert.doesNotMatch(project.node([program, "build", bundler]), /warning/i);
  const args = [program, "start", "--hostname", "127.0.0.1", ...ANY_PORT];
  check(await inChromium(await project.start(process.execPath, args, LOCAL_URL)));
}

/** Dawn refuses older versions of Mesa's software driver, so it gets that of Debian's Chromium, if that is here. */
function swiftShader() {
  const driver = "/usr/lib/chromium/vk_swiftshader_icd.json";
  return existsSync(driver) ? { VK_ICD_FILENAMES: driver } : {};
}

const NEXT = ["next@16.5.3", "react@19.3.1", "react-dom@19.3.1"];

/** @type {Setting[]} */
export const settings = [
  {
    name: "Node",
    inCi: true,
    run: (project) => check(project.node(["main.js"]), { hasGpu: false }),
  },
  {
    name: "Node, with the webgpu package",
    tools: ["webgpu@0.6.2"],
    run: (project) => check(project.node(["main.js"], swiftShader()), { hasGpu: true }),
  },
  {
    name: "Deno",
    tools: ["deno@2.9.6"],
    run: (project) => check(project.node(["node_modules/deno/bin.cjs", "run", "--allow-read", "main.js"])),
  },
  {
    name: "a plain page and its module worker, under a strict policy",
    inCi: true,
    inChromium: true,
    async run(project) {
      check(await inChromium(await hostUnbundled(project, {})), { threads: 1 });
      await checkPageAndWorker(`${await hostUnbundled(project, STRICT)}/`);
    },
  },
  {
    name: "an isolated page, with the package on another origin",
    inChromium: true,
    async run(project) {
      const origin = await host(project, ".", { "Access-Control-Allow-Origin": "*" });
      check(await inChromium(await hostUnbundled(project, ISOLATED, origin)), { threads: 1 });
    },
  },
  {
    name: "Firefox",
    async run(project) {
      check(await inFirefox(project, await hostUnbundled(project, {})), { threads: 1, hasGpu: false });
      check(await inFirefox(project, await hostUnbundled(project, STRICT)), { hasGpu: false });
    },
  },
  {
    name: "Vite 8, in development and built, with a base path",
    tools: ["vite@8.4.6"],
    inCi: true,
    inChromium: true,
    run: vite,
  },
  {
    name: "Vite 7, told to leave the package beside its wasm",
    tools: ["vite@7"],
    inChromium: true,
    run: (project) => vite(project, { optimizeDeps: { exclude: ["cresset"] } }),
  },
  {
    name: "webpack 5",
    tools: ["webpack@5.114.4"],
    inChromium: true,
    async run(project) {
      const options = { mode: "production", entry: "./page.js", output: { filename: "page.js" }, performance: false };
      const report = `(error, stats) => console.log(error ?? stats.toString("errors-warnings"))`;
      const build = `require("webpack")(${JSON.stringify(options)}, ${report})`;
      assert.equal(project.node(["--eval", build]).trim(), "webpack compiled successfully");
      project.write("dist/index.html", project.read("index.html").replace(`type="module"`, "defer"));
      await checkPageAndWorker(`${await host(project, "dist", STRICT)}/`);
    },
  },
  { name: "Next.js, with Turbopack", tools: NEXT, inChromium: true, run: (project) => next(project, "--turbopack") },
  { name: "Next.js, with webpack", tools: NEXT, inChromium: true, run: (project) => next(project, "--webpack") },
];
