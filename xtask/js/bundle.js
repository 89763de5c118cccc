// Bundles the package's TypeScript, so that a page fetches two scripts and not one for each source file.

import { build } from "esbuild";

await build({
  entryPoints: ["pkg/src/index.ts", "pkg/src/helper.ts"],
  // The sources find the wasm files and the worker's script from here.
  outdir: "pkg/dist/src",
  chunkNames: "shared",
  bundle: true,
  splitting: true,
  format: "esm",
  target: "es2022",
  sourcemap: true,
  minify: true,
  // Node prints the line of an uncaught error.
  lineLimit: 2000,
  // A module prints its class's name, and so do errors.
  keepNames: true,
  logLevel: "warning",
});
