// What has been found so far, and the report of it.

import type { Device } from "cresset";
import { version } from "../../package.json";
import { bytes, count, duration, figure } from "../shared/format.js";
import type { Machine } from "../shared/host.js";
import type { Tally } from "./worker.js";
import type { Trial } from "./workloads.js";

export interface Results {
  tallies: Record<Device, Map<string, Tally>>;
  /** In milliseconds, or why there is no time. */
  times: Map<Trial, number | string>;
}

export function verdict({ done, total, failures }: Tally): string {
  if (failures.length > 0) return `${count(failures.length)} of ${count(done)} differ`;
  return done < total ? `${count(done)} of ${count(total)} so far` : `all ${count(total)} agree`;
}

export function combine(tallies: Iterable<Tally>): Tally {
  const add = (a: Tally, b: Tally) => ({
    done: a.done + b.done,
    total: a.total + b.total,
    failures: [...a.failures, ...b.failures],
  });
  return [...tallies].reduce(add, { done: 0, total: 0, failures: [] });
}

export function gigaflops({ flops }: Trial, time: number | string | undefined): string {
  return flops && typeof time === "number" ? figure(flops / time / 1e6) : "";
}

/** Markdown, which also reads well as it is. */
export function writeReport(
  { gpu, threads, whyNoGpu }: Machine,
  families: string[],
  { tallies, times }: Results,
): string {
  const lines = [`## cresset ${version}`, "", `- Browser: ${navigator.userAgent}`, `- CPU threads: ${threads}`];
  if (gpu) {
    lines.push(`- GPU: ${gpu.name}${gpu.software ? " (software, so its times mean little)" : ""}`);
    lines.push(`- Largest binding: ${bytes(gpu.limits.maxStorageBufferBindingSize ?? NaN)}`);
  } else lines.push(`- GPU: none (${whyNoGpu})`);

  for (const [device, byFamily] of Object.entries(tallies)) {
    if (byFamily.size === 0) continue;
    const all = combine(byFamily.values());
    lines.push("", `### PyTorch's answers, on the ${device.toUpperCase()}`, "");
    lines.push(`${byFamily.size} of ${families.length} families: ${verdict(all)}.`);
    lines.push(...all.failures.map((failure) => `- \`${failure}\``));
  }

  if (times.size > 0) lines.push("", "### Benchmark", "");
  for (const [trial, time] of times) {
    const rate = gigaflops(trial, time);
    const outcome = typeof time === "string" ? time : `${duration(time)}${rate && `, ${rate} GFLOP/s`}`;
    lines.push(`- ${trial.name}, ${trial.device.toUpperCase()}: ${outcome}`);
  }
  return `${lines.join("\n")}\n`;
}
