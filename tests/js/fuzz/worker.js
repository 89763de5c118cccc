// Runs a range of seeds on the CPU, in a thread that `fuzz.test.js` can abandon if a call hangs or traps.

import { workerData } from "node:worker_threads";
import * as torch from "cresset";
import { Fuzzer } from "./fuzzer.js";

/**
 * @typedef {object} Task
 * @property {import("./draw.js").Entry[]} table
 * @property {number[]} faulty The entries to leave out, since a fault is already known in them.
 * @property {number} end
 * @property {Int32Array} progress The seed at hand, then for each entry how many calls gave a result.
 */

/** @type {unknown} */
const task = workerData;
const { table, faulty, end, progress } = /** @type {Task} */ (task);

await torch.init({ gpu: false, threads: 1 });
const fuzzer = await Fuzzer.of(table);
for (let seed = Atomics.load(progress, 0); seed < end; Atomics.store(progress, 0, ++seed)) {
  const entry = seed % table.length;
  if (!faulty.includes(entry) && (await fuzzer.attempt(seed, "cpu"))) Atomics.add(progress, 1 + entry, 1);
}
