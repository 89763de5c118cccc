// Paints the spirals over what the network makes of each place.

import { colour, onSchemeChange } from "../shared/colours.js";
import { find } from "../shared/dom.js";
import type { Frame } from "./worker.js";

/** How opaque, out of 255, an arm's colour is where the network is sure of it. */
const MOST_ALPHA = 84;

const canvas = find("#map", HTMLCanvasElement);
const pen = canvas.getContext("2d") as CanvasRenderingContext2D;

let last: Frame | undefined;
onSchemeChange(() => last && paint(last));

export function paint(frame: Frame): void {
  last = frame;
  const { arms, chances } = frame;
  const { width } = canvas;
  const side = Math.sqrt(chances.length / arms.length);
  const layer = new OffscreenCanvas(side, side).getContext("2d") as OffscreenCanvasRenderingContext2D;
  const mask = new ImageData(side, side);
  pen.clearRect(0, 0, width, width);
  pen.imageSmoothingQuality = "high";

  arms.forEach((_, arm) => {
    for (let cell = 0; cell < side * side; cell++)
      mask.data[4 * cell + 3] = MOST_ALPHA * (chances[cell * arms.length + arm] ?? 0);
    layer.putImageData(mask, 0, 0);
    layer.globalCompositeOperation = "source-in";
    layer.fillStyle = colour(`series-${arm + 1}`);
    layer.fillRect(0, 0, side, side);
    pen.drawImage(layer.canvas, 0, 0, width, width);
  });

  pen.strokeStyle = colour("surface");
  pen.lineWidth = 2;
  arms.forEach((points, arm) => {
    pen.fillStyle = colour(`series-${arm + 1}`);
    for (const [x, y] of points) {
      pen.beginPath();
      pen.arc(((x + 1) * width) / 2, ((y + 1) * width) / 2, width / 100, 0, 2 * Math.PI);
      pen.fill();
      pen.stroke();
    }
  });
}
