// The page that checks and times the visitor's hardware.

import { proxy } from "comlink";
import { startDemo } from "../shared/demo.js";
import { fill, find, make, row } from "../shared/dom.js";
import { duration } from "../shared/format.js";
import { attempt, report } from "../shared/status.js";
import { combine, gigaflops, type Results, verdict, writeReport } from "./results.js";
import type { Api, Tally } from "./worker.js";
import { type Trial, TRIALS } from "./workloads.js";

const { worker, device, machine, run } = await startDemo<Api>(
  new Worker(new URL("./worker.ts", import.meta.url), { type: "module" }),
);
const reportBox = find("#report", HTMLTextAreaElement);
const results: Results = { tallies: { cpu: new Map(), gpu: new Map() }, times: new Map() };
let families: string[] = [];
let isStopped = false;
/** Each brings one part of the page up to date with the results. */
const views: (() => void)[] = [];

function refresh(): void {
  for (const view of views) view();
  const { failures } = combine(results.tallies[device.current].values());
  fill("#failures", failures.join("\n"));
  find("#failures", HTMLElement).hidden = failures.length === 0;
  find("#every-label", HTMLElement).hidden = device.current === "cpu";
  reportBox.value = writeReport(machine, families, results);
}

/** Checks these families, and then times these trials. */
function start(chosen: string[], trials: Trial[]): void {
  run(async () => {
    isStopped = false;
    const goesOn = () => !isStopped;
    const share = (parts: number) => parts / (chosen.length + trials.length);
    for (const [at, family] of chosen.entries()) {
      if (!goesOn()) break;
      const show = (tally: Tally) => {
        results.tallies[device.current].set(family, tally);
        report(`Checking ${family} on the ${device.current.toUpperCase()}`, share(at + tally.done / tally.total));
        refresh();
        return Promise.resolve(goesOn());
      };
      await worker.check(family, device.current, find("#every", HTMLInputElement).checked, proxy(show));
    }
    for (const [at, trial] of trials.entries()) {
      if (!goesOn()) break;
      report(`Timing: ${trial.title}`, share(chosen.length + at));
      const canRun = trial.device === "cpu" || machine.gpu;
      results.times.set(trial, canRun ? await worker.time(trial.workload) : "there is no WebGPU");
      refresh();
    }
    const all = combine(results.tallies[device.current].values());
    report(`${goesOn() ? "Done" : "Stopped"}${all.done > 0 ? `. PyTorch’s answers: ${verdict(all)}` : ""}`);
  });
}

function familyTile(name: string): HTMLElement {
  const state = make("span");
  const tile = make("button", { name, onclick: () => start([name], []) }, name, state);
  views.push(() => {
    const tally = results.tallies[device.current].get(name);
    state.textContent = tally ? verdict(tally) : "not run";
    tile.style.setProperty("--done", `${tally ? (100 * tally.done) / tally.total : 0}%`);
    tile.toggleAttribute("data-complete", tally !== undefined && tally.done === tally.total);
    tile.toggleAttribute("data-failed", Boolean(tally?.failures.length));
  });
  return tile;
}

function trialRow(trial: Trial): HTMLElement {
  const [time, rate] = [make("span"), make("span")];
  const button = make("button", { name: trial.name, onclick: () => start([], [trial]) }, trial.title);
  views.push(() => {
    const result = results.times.get(trial);
    time.textContent = typeof result === "number" ? duration(result) : result ? "skipped" : "–";
    time.title = typeof result === "string" ? result : "";
    rate.textContent = gigaflops(trial, result);
  });
  return row(button, trial.device.toUpperCase(), time, rate);
}

find("#all", HTMLElement).onclick = () => start(families, TRIALS);
find("#stop", HTMLElement).onclick = () => (isStopped = true);
find("#copy", HTMLElement).onclick = () =>
  attempt(async () => {
    await navigator.clipboard.writeText(reportBox.value);
    report("The report is on your clipboard");
  });
device.addEventListener("change", refresh);

run(async () => {
  families = await worker.families();
  fill("#families", ...families.map(familyTile));
  fill("#benchmark tbody", ...TRIALS.map(trialRow));
  refresh();
});
