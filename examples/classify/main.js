// Says what a picture shows, in Node, with the ResNet-18 that resnet.py exports, and the flags of main.rs.

import { readFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import * as torch from "cresset";
import { decode } from "jpeg-js";
import { pickDevice } from "../common/device.js";
import { run } from "../common/program.js";

/** The side of the square that the model sees, and the share of the picture's shorter side that it covers. */
const SIDE = 224;
const CROP = 0.95;
/** Those of ImageNet's red, green and blue. */
const MEAN = [0.485, 0.456, 0.406];
const DEVIATION = [0.229, 0.224, 0.225];

await run(async () => {
  const { values: flags, positionals } = parseArgs({
    options: { model: { type: "string", default: "resnet18.pt2" }, device: { type: "string" } },
    allowPositionals: true,
  });
  const [picture] = positionals;
  if (picture === undefined || positionals.length > 1) throw new Error("name one JPEG file");
  const { device, described } = await pickDevice(flags.device);
  const resnet = (await torch.export.load(flags.model, { device })).module();
  const labels = (await readFile(flags.model.replace(/(\.pt2)?$/, ".labels.txt"), "utf8")).split(/\r?\n/);
  const { data, height, width } = decode(await readFile(picture), { useTArray: true, formatAsRGBA: false });

  const image = prepare(torch.tensor(data, { device }).view(height, width, 3));
  const [chances, classes] = torch.noGrad(() => resnet.forward(image).softmax(1).get(0).topk(5));
  for (const [rank, chance] of (await chances.toTypedArray()).entries()) {
    const label = labels[await classes.get(rank).item()] ?? "";
    console.log(`${(100 * Number(chance)).toFixed(1).padStart(5)}%  ${label}`);
  }
  console.error(`on ${described}`);
});

/**
 * The middle of the picture, resized and normalised as the model's training pictures were.
 * @param {torch.Tensor} pixels `[height, width, 3]` bytes.
 */
function prepare(pixels) {
  const [height, width] = [pixels.size(0), pixels.size(1)];
  const side = Math.round(Math.min(height, width) * CROP);
  const middle = pixels.narrow(0, (height - side) >> 1, side).narrow(1, (width - side) >> 1, side);
  const batch = middle.permute(2, 0, 1).unsqueeze(0).div(255);
  const image = torch.nn.functional.interpolate(batch, [SIDE, SIDE], { mode: "bicubic", antialias: true });
  /** @param {number[]} values */
  const perChannel = (values) => torch.tensor(values, { device: pixels.device }).view(3, 1, 1);
  return image.sub(perChannel(MEAN)).div(perChannel(DEVIATION));
}
