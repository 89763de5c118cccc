// Bundles and minifies each peer's adapter into `dist/`, as an application would ship it.

import { build } from "esbuild";
import { fileURLToPath } from "node:url";

await build({
  absWorkingDir: fileURLToPath(new URL(".", import.meta.url)),
  entryPoints: ["jax-js.js", "ort-web.js", "tfjs.js", "gpu/*.js"],
  outdir: "dist",
  external: ["/benches/*"],
  bundle: true,
  splitting: true,
  minify: true,
  format: "esm",
  logLevel: "error",
});
