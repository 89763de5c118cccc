// A data set that needs no download: ten shapes, turned, stretched, moved and speckled at random.

import * as torch from "cresset";
import { Samples } from "../../examples/train/fashion-mnist.js";

/** SVG paths, within 10 of the origin. */
export const SHAPES = {
  Disc: "M-9 0a9 9 0 0 0 18 0a9 9 0 0 0-18 0",
  Ring: "M-9 0a9 9 0 0 0 18 0a9 9 0 0 0-18 0M-5 0a5 5 0 0 1 10 0a5 5 0 0 1-10 0",
  Square: "M-8-8H8V8H-8z",
  Triangle: "M0-10 10 8H-10z",
  Star: "M0-10 6 9-10-3H10L-6 9z",
  Cross: "M-3-10H3V-3H10V3H3V10H-3V3H-10V-3H-3z",
  Heart: "M0 10C-19-3-5-15 0-5C5-15 19-3 0 10",
  Moon: "M6-8A10 10 0 1 0 6 8A8 8 0 0 1 6-8",
  Arrow: "M0-10 9 0H3V10H-3V0H-9z",
  Bolt: "M4-11-8 2H-1L-4 11 8-2H1z",
};

const SIDE = 28;
/** The pictures are drawn on one sheet, in rows of so many. */
const ACROSS = 50;

/** @param rows how many fifties of pictures to make */
export function drawShapes(rows: number, device: torch.Device): Samples {
  const count = rows * ACROSS;
  const paths = Object.values(SHAPES).map((path) => new Path2D(path));
  const sheet = new OffscreenCanvas(ACROSS * SIDE, rows * SIDE);
  const pen = sheet.getContext("2d", { willReadFrequently: true }) as OffscreenCanvasRenderingContext2D;
  const draws = torch.empty([count, 6]).uniform_(-1, 1).tolistSync() as number[][];
  draws.forEach(([x = 0, y = 0, turn = 0, width = 0, height = 0, shade = 0], at) => {
    pen.resetTransform();
    pen.translate(((at % ACROSS) + 0.5) * SIDE + 2 * x, (Math.floor(at / ACROSS) + 0.5) * SIDE + 2 * y);
    pen.rotate(0.45 * turn);
    pen.scale(0.95 + 0.15 * width, 0.95 + 0.15 * height);
    pen.fillStyle = `hsl(0 0% ${80 + 20 * shade}%)`;
    pen.fill(paths[at % paths.length] as Path2D);
  });

  const pixels = torch.scope(() => {
    const tiles = torch.fromImage(sheet, { channels: 1 }).view(rows, SIDE, ACROSS, SIDE).transpose(1, 2);
    const clean = tiles.reshape(count, 1, SIDE, SIDE);
    return clean.add(torch.randnLike(clean), { alpha: 0.1 }).clamp(0, 1).mul(255).to("uint8").to(device);
  });
  return new Samples(pixels, torch.arange(count).remainder(paths.length).to(device));
}
