// A page's side of a demo: its header, its worker, the choice of device, and one job at a time.
//
// The page has an empty `<header>` and an empty `#status`. Its worker calls `host`.

import { type Remote, wrap } from "comlink";
import { DeviceChoice } from "./device.js";
import { drawHeader } from "./header.js";
import type { Hosted, Machine } from "./host.js";
import { attempt, report } from "./status.js";

export interface Demo<Api> {
  /** The worker's functions, which return promises here. Wrap a callback in Comlink's `proxy`. */
  worker: Remote<Api>;
  machine: Machine;
  /** It sends `change` events, and cannot change during a job. */
  device: DeviceChoice;
  /** Runs a job and shows its error, unless one is running. Meanwhile `[data-idle]` controls are off. */
  run: (job: () => Promise<void>) => void;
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
      const run = (job: () => Promise<void>) => {
        if (document.body.hasAttribute("data-busy")) return;
        showBusy((device.disabled = true));
        void attempt(() => Promise.race([job(), crash])).then(() => showBusy((device.disabled = false)));
      };
      report("");
      showBusy(false);
      resolve({ worker: worker as unknown as Remote<Api>, machine, device, run });
    });
  });
}

function showBusy(isBusy: boolean): void {
  document.body.toggleAttribute("data-busy", isBusy);
  for (const control of document.querySelectorAll("[data-idle]")) {
    // A button that is really disabled would lose the keyboard's focus.
    if (control instanceof HTMLButtonElement) control.ariaDisabled = String(isBusy);
    else control.toggleAttribute("disabled", isBusy);
  }
}
