// Turns the command line's filters into jobs.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { GROUPS } from "../workloads.js";

/** @import { Job, Timing } from "../web/measure.js" */
/** @import { Workload } from "../web/workload.js" */

const WORKLOADS = new Map(Object.values(GROUPS).flatMap((group) => Object.entries(group)));

/** @type {Record<"careful" | "quick", Timing>} */
export const TIMINGS = {
  careful: { warmUpMs: 400, sampleMs: 40, enoughMs: 1500, fewestSamples: 3, mostSamples: 9 },
  quick: { warmUpMs: 0, sampleMs: 0, enoughMs: 0, fewestSamples: 1, mostSamples: 1 },
};

/**
 * The names that a filter stands for: a group's, one workload's, or those that begin with it.
 * @param {string} filter
 */
export function namesOf(filter) {
  if (Object.hasOwn(GROUPS, filter)) return Object.keys(GROUPS[filter] ?? {});
  return WORKLOADS.has(filter) ? [filter] : [...WORKLOADS.keys()].filter((name) => name.startsWith(filter));
}

/**
 * The jobs that the filters pick, or all if there are none.
 * @param {string[]} filters
 * @param {Pick<Job, "threads" | "timing">} setting
 * @returns {[name: string, job: Job][]}
 */
export function plan(filters, setting) {
  const wanted = new Set(filters.length > 0 ? filters.flatMap(namesOf) : WORKLOADS.keys());
  return [...WORKLOADS]
    .filter(([name]) => wanted.has(name))
    .map(([name, workload]) => [name, { ...workload, ...setting, files: workload.model && filesOf(workload) }]);
}

/**
 * Where a model's exports are kept. The name changes with all that they are made from.
 * @param {Workload} workload
 */
function filesOf({ model = "", inputs }) {
  const digest = createHash("sha256")
    .update(readFileSync("benches/python/export_model.py"))
    .update(JSON.stringify(inputs));
  return `benches/models/${model}-${digest.digest("hex").slice(0, 8)}`;
}
