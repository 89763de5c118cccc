// Builds the site: this folder's page, and that of each folder in it.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { defineConfig } from "vite";

const root = import.meta.dirname;
const pages = [".", ...readdirSync(root)].map((folder) => join(root, folder, "index.html")).filter(existsSync);

export default defineConfig({
  root,
  // Every address is relative, so the site works under any path.
  base: "./",
  logLevel: "warn",
  worker: { format: "es" },
  build: {
    target: "es2022",
    assetsInlineLimit: 0,
    license: { fileName: "licenses.txt" },
    rolldownOptions: { input: pages },
  },
});
