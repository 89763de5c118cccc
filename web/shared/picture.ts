// Shows a picture that a worker made.

import { make } from "./dom.js";

/** A canvas that shows `bitmap`, at its size. */
export function bitmapCanvas(bitmap: ImageBitmap): HTMLCanvasElement {
  const canvas = make("canvas", { width: bitmap.width, height: bitmap.height });
  canvas.getContext("2d")?.drawImage(bitmap, 0, 0);
  return canvas;
}
