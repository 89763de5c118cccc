// The page's hold on its worker. A program may never yield, and then only a new worker stops it.

import { type Remote, wrap } from "comlink";
import type { Device } from "cresset";
import type { Hosted } from "../shared/host.js";
import type { Api, Outcome } from "./worker.js";

function spawn(): Worker {
  return new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
}

export class Runner {
  thread = spawn();
  #worker: Remote<Api & Hosted> = wrap(this.thread);
  #abandon: ((error: Error) => void) | undefined;

  async run(source: string, device: Device): Promise<Outcome> {
    const worker = this.#worker;
    try {
      return await new Promise((resolve, reject) => {
        this.#abandon = reject;
        // An error in one of the program's timers would otherwise count as the end of the worker.
        this.thread.onerror = (event) => {
          event.preventDefault();
          this.stop(event.message || "The worker could not be loaded.");
        };
        worker
          .start()
          .then(() => worker.run(source, device))
          .then(resolve, reject);
      });
    } finally {
      this.#abandon = undefined;
    }
  }

  /** Makes the run in progress, if there is one, fail with `reason`. */
  stop(reason: string): void {
    if (!this.#abandon) return;
    this.#abandon(new Error(reason));
    this.thread.terminate();
    this.thread = spawn();
    this.#worker = wrap(this.thread);
  }
}
