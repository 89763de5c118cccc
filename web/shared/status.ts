// Tells the visitor how a job goes, in the page's `#status`.

import { fill, make } from "./dom.js";

const line = make("p", { role: "status" });
const bar = make("progress", { hidden: true, ariaLabel: "Progress" });
const alert = make("p", { role: "alert" });
fill("#status", line, bar, alert);

/** Says what is going on. `done` is the share that is, or `NaN` if that is unknown; without it there is no bar. */
export function report(text: string, done?: number): void {
  line.textContent = text;
  bar.hidden = done === undefined;
  if (Number.isFinite(done)) bar.value = Number(done);
  else bar.removeAttribute("value");
}

/** Runs `job`, and shows its error if it has one. */
export async function attempt(job: () => unknown): Promise<void> {
  alert.textContent = "";
  try {
    await job();
  } catch (error) {
    report("");
    alert.textContent = error instanceof Error ? error.message : String(error);
  }
}
