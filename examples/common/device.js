// Starts cresset, and chooses where to compute.

import * as torch from "cresset";

/**
 * The device that was asked for, or else the GPU if it is hardware, with a description of it.
 * @param {string | undefined} asked
 * @returns {Promise<{ device: torch.Device, described: string }>}
 */
export async function pickDevice(asked) {
  await torch.init();
  const device = asked ?? (torch.gpu.isAvailable() ? "gpu" : "cpu");
  if (device === "cpu") return { device, described: "the CPU" };
  if (device !== "gpu") throw new Error(`"${device}" is not a device; use "cpu" or "gpu"`);
  const { name, software, unavailableReason } = torch.gpu.info();
  // A software adapter counts as unavailable, but serves when it is asked for.
  if (!software && unavailableReason) throw new Error(unavailableReason);
  return { device, described: `the GPU, ${name}` };
}
