// The worker of `cases/images.js`: it draws a bitmap's negative. Import maps do not reach it, so it is told the entry.

/** @typedef {{ entry: string, bitmap: ImageBitmap, offscreen: OffscreenCanvas, device: "cpu" | "gpu" }} Task */

/** @param {Task} task */
async function invert({ entry, bitmap, offscreen, device }) {
  const torch = await /** @type {Promise<typeof import("cresset")>} */ (import(entry));
  await torch.init({ threads: 1, gpu: device === "gpu" });
  await torch.draw(torch.fromImage(bitmap, { device }).neg().add(1), offscreen);
  return offscreen.transferToImageBitmap();
}

onmessage = (/** @type {MessageEvent<Task>} */ { data }) =>
  invert(data).then((negative) => postMessage(negative), reportError);
