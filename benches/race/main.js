// Runs the race. `cargo xtask bench` builds and fetches the contestants, and then calls this.
//
// usage: node benches/race/main.js --contestants NAME,… [--threads N] [--runs N] [--quick] [--json] [FILTER…]
// With --check-filters it stops before the race.

import { cpus, loadavg } from "node:os";
import { parseArgs } from "node:util";
import { GROUPS } from "../workloads.js";
import { closeBrowser } from "./browser.js";
import { CONTESTANTS, exportModel } from "./contestants.js";
import { race } from "./judge.js";
import { namesOf, plan, TIMINGS } from "./plan.js";
import { report } from "./report.js";

const { values: options, positionals: filters } = parseArgs({
  options: {
    contestants: { type: "string", default: "" },
    threads: { type: "string", default: "1" },
    runs: { type: "string", default: "1" },
    quick: { type: "boolean" },
    json: { type: "boolean" },
    "check-filters": { type: "boolean" },
  },
  allowPositionals: true,
});

const unknown = filters.filter((filter) => namesOf(filter).length === 0);
if (unknown.length > 0) {
  const groups = Object.keys(GROUPS).map((group) => `  ${group}: ${namesOf(group).join(" ")}`);
  console.error(`There is no workload or group ${unknown.join(" or ")}. There are:\n${groups.join("\n")}`);
  process.exitCode = 2;
} else if (!options["check-filters"]) {
  await main().finally(closeBrowser);
}

async function main() {
  const [threads, runs] = [Number(options.threads), Number(options.runs)];
  const contestants = ["pytorch", ...options.contestants.split(",")];
  const jobs = plan(filters, { threads, timing: options.quick ? TIMINGS.quick : TIMINGS.careful });
  const setting = [
    `Threads: ${threads}. Runs: ${runs}. ${cpus()[0]?.model ?? "An unknown CPU"}, ${cpus().length} logical cores.`,
    `Load average before the race: ${(loadavg()[0] ?? 0).toFixed(2)}.`,
    ...(options.quick ? ["With --quick, results are checked, but the times mean nothing."] : []),
  ].join(" ");
  for (const [, job] of jobs) exportModel(job, contestants);

  /** @type {import("./report.js").Results} */
  const results = {};
  for (const [name, job] of jobs) {
    console.error(`racing ${name}`);
    results[name] = await race(job, contestants, runs);
    for (const [contestant, { status }] of Object.entries(results[name])) {
      if (CONTESTANTS[contestant]?.role === "cresset" && ["wrong", "failed"].includes(status)) process.exitCode = 1;
    }
  }
  console.log(options.json ? JSON.stringify({ setting, results }) : report(setting, results));
}
