// Builds the site: this folder's page, and that of each folder in it.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { defineConfig, type Plugin } from "vite";

const root = import.meta.dirname;
const pages = [".", ...readdirSync(root)].map((folder) => join(root, folder, "index.html")).filter(existsSync);
/** The licences of the libraries and fonts that the site holds. */
const LICENCES = [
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
/** Turns off the bundler's warning about its own speed. */
const checks = { bundlerTimings: false };

/** The benchmark finds its models by a pattern, for which Vite would publish each `.pt2` file in the root. */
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
    const source = LICENCES.map((path) => `# ${path}\n\n${readFileSync(join(root, "../node_modules", path), "utf8")}`);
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
