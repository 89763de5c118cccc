// Builds the site: this folder's page, and that of each folder in it.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { defineConfig, type Plugin } from "vite";

const root = import.meta.dirname;
const pages = [".", ...readdirSync(root)].map((folder) => join(root, folder, "index.html")).filter(existsSync);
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

export default defineConfig({
  root,
  // Every address is relative, so the site works under any path.
  base: "./",
  logLevel: "warn",
  worker: { format: "es", rolldownOptions: { checks, external: [/^node:/] }, plugins: () => [withoutModels] },
  build: {
    target: "es2022",
    assetsInlineLimit: 0,
    license: { fileName: "licenses.txt" },
    rolldownOptions: { input: pages, checks },
  },
});
