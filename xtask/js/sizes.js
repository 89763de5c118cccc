// Prints what a browser downloads of the built package. With `--check`, fails if that is over budget.

import { readdirSync, readFileSync } from "node:fs";
import { brotliCompressSync, gzipSync } from "node:zlib";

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
  const kB = (/** @type {Buffer} */ data) => Math.round(data.length / 1000);
  const brotli = kB(brotliCompressSync(bytes));
  console.log(`${ending.padEnd(22)}${kB(bytes)} kB, ${kB(gzipSync(bytes))} kB of gzip, ${brotli} kB of brotli`);
  return brotli;
}

const download = measure(".js") + Math.max(measure("cresset.wasm"), measure("cresset-relaxed.wasm"));
console.log(`The download, with one wasm file, is ${download} kB of the ${BUDGET_KB} kB allowed.`);
if (process.argv.includes("--check") && download > BUDGET_KB) process.exitCode = 1;
