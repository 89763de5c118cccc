// Builds the site: this folder's page, and that of each folder in it.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { defineConfig, type Plugin } from "vite";

const root = import.meta.dirname;
const pages = [".", ...readdirSync(root)].map((folder) => join(root, folder, "index.html")).filter(existsSync);
const BUNDLED = [
  "@dagrejs/dagre/LICENSE",
  "@fontsource-variable/instrument-sans/LICENSE",
  "@fontsource-variable/jetbrains-mono/LICENSE",
  "@huggingface/jinja/LICENSE",
  "@huggingface/tokenizers/LICENSE",
  "acorn/LICENSE",
  "acorn-walk/LICENSE",
  "comlink/LICENSE",
  "unzipit/LICENSE.md",
  "uplot/LICENSE",
];
const checks = { bundlerTimings: false };

/** The benchmark finds its models by a pattern, for which Vite would publish every `.pt2` file in the checkout's root. */
const withoutModels: Plugin = {
  name: "without-models",
  transform: {
    filter: { id: "**/benches/web/cresset.js" },
    order: "pre",
    handler: (code) => code.replaceAll("new URL(", "new URL(/* @vite-ignore */ "),
  },
};

/** Vite's own list of licences leaves out fonts, and what only workers use. */
const licences: Plugin = {
  name: "licences",
  generateBundle() {
    const source = BUNDLED.map((path) => `# ${path}\n\n${readFileSync(join(root, "../node_modules", path), "utf8")}`);
    this.emitFile({ type: "asset", fileName: "licences.txt", source: source.join("\n\n") });
  },
};

export default defineConfig({
  root,
  // Every address is relative, so the site works under any path.
  base: "./",
  plugins: [licences],
  logLevel: "warn",
  worker: { format: "es", rolldownOptions: { checks, external: [/^node:/] }, plugins: () => [withoutModels] },
  build: {
    target: "es2022",
    assetsInlineLimit: 0,
    rolldownOptions: { input: pages, checks },
  },
});
