// A page's side of a demo: its header, its worker, the choice of device, and one job at a time.
//
// The page has an empty `<header>` and an empty `#status`. Its worker calls `host`.

import { type Remote, wrap } from "comlink";
import { DeviceChoice } from "./device.js";
import { find } from "./dom.js";
import { drawHeader } from "./header.js";
import type { Hosted, Machine } from "./host.js";
import { attempt, report } from "./status.js";

type Job = () => Promise<void>;

export interface Demo<Api> {
  /** The worker's functions, which return promises here. Wrap a callback in Comlink's `proxy`. */
  worker: Remote<Api>;
  machine: Machine;
  /** It sends `change` events, and cannot change during a job. */
  device: DeviceChoice;
  /** Runs a job and shows its error, unless one is running. Meanwhile `[data-idle]` controls are off. */
  run: (job: Job) => void;
  /** Runs a job once those that are running or waiting have ended. */
  runNext: (job: Job) => void;
}

/** Starts cresset in `thread`. If that fails, the page says why and the promise never settles. */
export function startDemo<Api>(thread: Worker): Promise<Demo<Api>> {
  drawHeader();
  showBusy(true);
  report("Starting cresset", NaN);
  const crash = new Promise<never>((_, reject) => {
    thread.onerror = ({ message }) => reject(new Error(`The worker stopped: ${message || "it could not be loaded"}`));
  });
  const worker = wrap<Hosted>(thread);

  return new Promise((resolve) => {
    void attempt(async () => {
      const machine = await Promise.race([worker.start(), crash]);
      const device = new DeviceChoice(machine);
      let running = Promise.resolve();
      const run = (job: Job) => {
        if (isBusy()) return;
        running = whileBusy(device, () => Promise.race([job(), crash]));
      };
      // Another job that was waiting may get in first.
      const runNext = (job: Job): void => void running.then(() => (isBusy() ? runNext(job) : run(job)));
      report("");
      showBusy(false);
      resolve({ worker: worker as unknown as Remote<Api>, machine, device, run, runNext });
    });
  });
}

async function whileBusy(device: DeviceChoice, job: Job): Promise<void> {
  const focused = document.activeElement;
  device.disabled = true;
  showBusy(true);
  await attempt(job);
  device.disabled = false;
  showBusy(false);
  // A control loses the focus while it is disabled.
  if (focused instanceof HTMLElement && document.activeElement === document.body)
    focused.focus({ preventScroll: true });
}

/** Whether cresset is starting, or a job is running. */
export function isBusy(): boolean {
  return document.body.hasAttribute("data-busy");
}

function showBusy(busy: boolean): void {
  // A screen reader then tells the outcome, and not every step.
  find("#status", HTMLElement).ariaBusy = String(busy);
  document.body.toggleAttribute("data-busy", busy);
  for (const control of document.querySelectorAll("[data-idle]")) {
    // A button that is really disabled would lose the keyboard's focus.
    if (control instanceof HTMLButtonElement) control.ariaDisabled = String(busy);
    else control.toggleAttribute("disabled", busy);
  }
}
