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
  const contents = files.filter((file) => file.endsWith(ending)).map((file) => readFileSync(`pkg/dist/${file}`));
  const kB = (/** @type {(bytes: Buffer) => Buffer} */ pack) =>
    Math.round(contents.reduce((sum, bytes) => sum + pack(bytes).length, 0) / 1000);
  const brotli = kB(brotliCompressSync);
  console.log(`${ending.padEnd(22)}${kB((bytes) => bytes)} kB, ${kB(gzipSync)} kB of gzip, ${brotli} kB of brotli`);
  return brotli;
}

// The other wasm files lack an import, or have one instruction for four, so this one is the largest.
const download = measure(".js") + measure("cresset-threads.wasm");
console.log(`The download, with one wasm file, is ${download} kB of the ${BUDGET_KB} kB allowed.`);
if (process.argv.includes("--check") && download > BUDGET_KB) process.exitCode = 1;
