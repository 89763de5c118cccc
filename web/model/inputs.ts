// Makes a program's input tensors.

import * as torch from "cresset";
import type { Fill } from "./fills.js";

export interface Recipe {
  shape: number[];
  dtype: torch.DType;
  fill: Fill;
}

/** Those of ImageNet's red, green and blue. */
const MEAN = [0.485, 0.456, 0.406];
const DEVIATION = [0.229, 0.224, 0.225];

export async function makeInput(recipe: Recipe, picture: ImageBitmap, device: torch.Device): Promise<torch.Tensor> {
  const { shape, dtype, fill } = recipe;
  if (fill === "noise") return torch.randn(shape, { dtype, device });
  if (fill === "ones" || fill === "zeros") return torch[fill](shape, { dtype, device });
  if (fill === "count")
    return torch.empty(shape, { dtype, device }).copy_(torch.arange(shape.at(-1) ?? 1, { device }).squeeze());

  const [channels, height = 0, width = 0] = shape.slice(-3);
  const options = { device, dtype, size: [height, width], channels: channels === 1 ? 1 : 3 } as const;
  let image = torch.fromImage(await crop(picture, width / height), options);
  if (fill === "imagenet") {
    const perChannel = (values: number[]) => torch.tensor(values, { dtype, device }).view(3, 1, 1);
    image = image.sub(perChannel(MEAN)).div(perChannel(DEVIATION));
  }
  return image.expand(shape).contiguous();
}

/** The largest middle part of `picture` whose width is `aspect` times its height. */
function crop(picture: ImageBitmap, aspect: number): Promise<ImageBitmap> {
  const width = Math.ceil(Math.min(picture.width, picture.height * aspect));
  const height = Math.ceil(Math.min(picture.height, picture.width / aspect));
  return createImageBitmap(picture, (picture.width - width) >> 1, (picture.height - height) >> 1, width, height);
}
