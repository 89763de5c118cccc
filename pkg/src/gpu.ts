// `torch.gpu`, the counterpart of `torch.cuda`.

import * as core from "../generated/core.js";
import { checkBoolean } from "./checks.js";
import { whyNoGpu } from "./init.js";
import { requireWasm } from "./loader.js";
import { relievePressure } from "./memory.js";

/** The adapter behind `"gpu"`. */
export interface Info {
  /** The adapter's name, or `""` without one. */
  name: string;
  /** Whether it is a driver that runs on the CPU. */
  software: boolean;
  /** The limits in force, under WebGPU's names. */
  limits: Record<string, number>;
  /** Why {@link isAvailable} is false. */
  unavailableReason: string | null;
}

/** Running counts of the work given to the GPU. */
export interface Stats {
  dispatches: number;
  submits: number;
  pipelines: number;
}

/** Whether there is a hardware GPU. `"gpu"` also works on a software adapter, which does not count here. */
export function isAvailable(): boolean {
  requireWasm();
  return core.gpuIsAvailable();
}

/** Describes the adapter, or says why there is none. */
export function info(): Info {
  requireWasm();
  const known = core.gpuInfo() as Info;
  const isOpen = Object.keys(known.limits).length > 0;
  return isOpen || !whyNoGpu ? known : { ...known, unavailableReason: whyNoGpu };
}

/** How many kernels have been dispatched, batches submitted and pipelines compiled. */
export function stats(): Stats {
  requireWasm();
  return core.gpuStats() as Stats;
}

/** Turns the fusion of pointwise ops on, as it starts, or off, so that each op launches its own kernels at once. */
export function setFusion(enabled: boolean): void {
  requireWasm();
  core.gpuSetFusion(checkBoolean("setFusion", "enabled", enabled));
}

/** Waits for all the work asked of the GPU so far. */
export async function synchronize(): Promise<void> {
  requireWasm();
  await core.gpuSynchronize();
  await relievePressure();
}

/** Gives the buffers that no tensor uses back to the driver. */
export function emptyCache(): void {
  requireWasm();
  core.gpuEmptyCache();
}
