// Runs the tests' fixtures and the benchmark's workloads.

import * as torch from "cresset";
import { kinds } from "../../benches/web/cresset.js";
import { measure } from "../../benches/web/measure.js";
import type { Workload } from "../../benches/web/workload.js";
import { families, read } from "../../tests/js/fixtures/answers.js";
import { check } from "../../tests/js/fixtures/check.js";
import { select } from "../../tests/js/fixtures/select.js";
import { host } from "../shared/host.js";

/** How far a family of cases has come. */
export interface Tally {
  done: number;
  total: number;
  failures: string[];
}

const TIMING = { warmUpMs: 200, sampleMs: 40, enoughMs: 500, fewestSamples: 3, mostSamples: 9 };
const REPORT_EVERY_MS = 50;

const api = {
  families,

  /** @param show gets the tally now and then, and at the end. It says whether to go on */
  async check(family: string, device: torch.Device, every: boolean, show: (tally: Tally) => Promise<boolean>) {
    const all = await read(family);
    const cases = every && device === "gpu" ? all.filter(({ gpu }) => gpu) : select(all, device);
    const tally: Tally = { done: 0, total: cases.length, failures: [] };
    let shownAt = -Infinity;
    for (const one of cases) {
      if (performance.now() - shownAt > REPORT_EVERY_MS) {
        if (!(await show(tally))) return;
        shownAt = performance.now();
      }
      const failure = await check(one, device);
      if (failure) tally.failures.push(`${one.call}: ${failure}`);
      tally.done++;
    }
    await show(tally);
  },

  /** The median time in milliseconds, or why there is none. */
  async time(workload: Workload): Promise<number | string> {
    // A software GPU takes seconds for each sample.
    const isSlow = workload.kind === "queue" && torch.gpu.info().software;
    const job = {
      ...workload,
      threads: torch.getNumThreads(),
      timing: isSlow ? { ...TIMING, fewestSamples: 1 } : TIMING,
    };
    const measured = await measure(() => Promise.resolve({ kinds, init: () => "" }), job);
    if ("skip" in measured) return measured.skip;
    return measured.samples.toSorted((a, b) => a - b)[measured.samples.length >> 1] ?? NaN;
  },
};

export type Api = typeof api;
host(api);
