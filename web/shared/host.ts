// A worker's side of a demo. Tensors live there, and the page gets plain data.

import { expose } from "comlink";
import * as torch from "cresset";

/** What there is to compute on. */
export interface Machine {
  threads: number;
  gpu: torch.gpu.Info | null;
  whyNoGpu: string;
}

async function start(): Promise<Machine> {
  await torch.init();
  const info = torch.gpu.info();
  const hasAdapter = Object.keys(info.limits).length > 0;
  return { threads: torch.getNumThreads(), gpu: hasAdapter ? info : null, whyNoGpu: info.unavailableReason ?? "" };
}

export interface Hosted {
  start: typeof start;
}

/** Lets the page call the functions of `api`. */
export function host(api: object): void {
  expose({ ...api, start });
}
