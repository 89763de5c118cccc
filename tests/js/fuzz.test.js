// Drives every entry of the op table with hostile arguments. Each call must give a result or a `CressetError`.
//
// `CALLS` and `GPU_CALLS` say how many calls to make, and `SEED` the first one's seed. See `docs/testing.md`.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setInterval, setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { Worker } from "node:worker_threads";
import { devices, openPage } from "./chromium.js";
import { Fuzzer } from "./fuzz/fuzzer.js";

const { SEED = 0, CALLS = 50_000, GPU_CALLS = 400, PATIENCE_MS = 30_000 } = process.env;
const [first, patience] = [Number(SEED), Number(PATIENCE_MS)];
/** 128 MiB. In so small a memory, a call that asks for too much fails at once. */
const MEMORY_PAGES = 2048;
/** A prime, so that a run too short for the whole table is spread over it. */
const GPU_SEED_STEP = 7919;

/** @type {(json: string) => import("./fuzz/draw.js").Entry[]} */
const parse = JSON.parse;
const table = parse(readFileSync("pkg/generated/table.json", "utf8"));
const fuzzer = await Fuzzer.of(table);

/**
 * @param {number} seed
 * @param {unknown} fault
 */
const finding = (seed, fault) => `SEED=${seed} ${fuzzer.draw(seed).call.toString()}\n    ${String(fault)}`;

/**
 * Rejects when `progress` has stopped.
 * @param {Int32Array} progress
 * @param {AbortSignal} signal
 */
async function watch(progress, signal) {
  let last = -1;
  for await (const seen of setInterval(patience, progress, { signal })) {
    const seed = Atomics.load(seen, 0);
    if (seed === last) throw new Error("it hangs");
    last = seed;
  }
}

await test(`${CALLS} calls on the CPU, in Node`, async (context) => {
  setFlagsFromString(`--wasm-max-mem-pages=${MEMORY_PAGES}`);
  const progress = new Int32Array(new SharedArrayBuffer(4 * (1 + table.length))).fill(first, 0, 1);
  /** @type {import("./fuzz/worker.js").Task} */
  const task = { table, faulty: [], end: first + Number(CALLS), progress };
  const findings = [];
  while (Atomics.load(progress, 0) < task.end) {
    const worker = new Worker(new URL("fuzz/worker.js", import.meta.url), { workerData: task });
    const watching = new AbortController();
    try {
      await Promise.race([once(worker, "exit"), watch(progress, watching.signal)]);
    } catch (fault) {
      await worker.terminate();
      const seed = Atomics.add(progress, 0, 1);
      task.faulty.push(seed % table.length);
      findings.push(finding(seed, fault));
      console.error(findings.at(-1));
    }
    watching.abort();
  }
  const accepted = progress.subarray(1);
  const unreached = table.filter((_, entry) => accepted[entry] === 0).map(({ name }) => name);
  context.diagnostic(`${accepted.reduce((sum, count) => sum + count)} calls gave results`);
  assert.equal(findings.length, 0);
  // A fuzzer that is always refused tests only the first checks.
  if (Number(CALLS) >= 1000 * table.length) assert.deepEqual(unreached, []);
});

await test(`${GPU_CALLS} calls on the GPU, in Chromium`, { skip: !devices.includes("gpu") }, async (context) => {
  const open = async () => {
    const { page, complaints } = await openPage(context, "gpu");
    const start = async (/** @type {[string, typeof table]} */ [path, entries]) => {
      /** @type {unknown} */
      const module = await import(path);
      return /** @type {{ Fuzzer: typeof Fuzzer }} */ (module).Fuzzer.of(entries);
    };
    const inPage = await page.evaluateHandle(
      start,
      /** @type {[string, typeof table]} */ (["/tests/js/fuzz/fuzzer.js", table]),
    );
    return { page, complaints, inPage };
  };
  let { page, complaints, inPage } = await open();
  let [accepted, faults] = [0, 0];
  for (let call = 0; call < Number(GPU_CALLS); call++) {
    const seed = first + call * GPU_SEED_STEP;
    try {
      const attempt = inPage.evaluate((remote, at) => remote.attempt(at, "gpu"), seed);
      const outcome = await Promise.race([attempt, setTimeout(2 * patience, "it hangs", { ref: false })]);
      if (typeof outcome === "string") throw new Error(outcome);
      assert.deepEqual(complaints, []);
      accepted += Number(outcome);
    } catch (fault) {
      faults++;
      console.error(finding(seed, fault));
      await page.context().browser()?.close();
      ({ page, complaints, inPage } = await open());
    }
  }
  context.diagnostic(`${accepted} calls gave results`);
  assert.equal(faults, 0);
});
