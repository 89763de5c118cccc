// Prints what a browser downloads of the built package, and fails if that is over budget.

import { readdirSync, readFileSync } from "node:fs";
import { brotliCompressSync } from "node:zlib";

const BUDGET_KB = 600;

const files = readdirSync("pkg/dist", { recursive: true, encoding: "utf8" }).sort();

/**
 * Prints the size of the files that end in `ending`, and returns it in kB of brotli.
 * @param {string} ending
 */
function measure(ending) {
  const bytes = Buffer.concat(
    files.filter((file) => file.endsWith(ending)).map((file) => readFileSync(`pkg/dist/${file}`)),
  );
  const compressed = brotliCompressSync(bytes).length / 1000;
  console.log(
    `${ending.padEnd(22)}${(bytes.length / 1000).toFixed().padStart(6)} kB, ${compressed.toFixed()} kB of brotli`,
  );
  return compressed;
}

const download = measure(".js") + Math.max(measure("cresset.wasm"), measure("cresset-relaxed.wasm"));
console.log(`The download, with one wasm file, is ${download.toFixed()} kB of the ${BUDGET_KB} kB allowed.`);
if (download > BUDGET_KB) process.exitCode = 1;
