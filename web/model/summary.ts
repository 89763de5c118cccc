// Turns a tensor into what the page can show of it.

import * as torch from "cresset";
import { isPicture } from "./fills.js";

const LIKELIEST = 5;

export interface Summary {
  dtype: torch.DType;
  shape: number[];
  /** As PyTorch prints it. */
  printed: string;
  statistics?: { least: number; mean: number; most: number };
  picture?: ImageBitmap;
  /** If it could be one row of scores: the likeliest classes after a softmax. */
  likeliest?: { index: number; chance: number }[];
}

export async function summarise(given: torch.Tensor): Promise<Summary> {
  const tensor = await given.cpu();
  const { dtype } = tensor;
  const summary: Summary = { dtype, shape: [...tensor.shape], printed: String(tensor) };
  if (tensor.numel() === 0) return summary;

  const values = tensor.float();
  const [least, mean, most] = [values.min().itemSync(), values.mean().itemSync(), values.max().itemSync()];
  summary.statistics = { least, mean, most };
  if (isPicture(tensor.shape, dtype)) {
    const first = values.dim() === 4 ? values.get(0) : values;
    const canvas = new OffscreenCanvas(1, 1);
    await torch.draw(least >= 0 && most <= 1 ? first : first.sub(least).div(most - least), canvas);
    summary.picture = canvas.transferToImageBitmap();
  } else if (dtype.includes("float") && values.dim() === 2 && values.size(0) === 1 && values.size(1) > 1) {
    const best = values.get(0).softmax(0).topk(Math.min(LIKELIEST, values.numel()));
    const [chances, indices] = [best.values.tolistSync() as number[], best.indices.tolistSync() as number[]];
    summary.likeliest = indices.map((index, rank) => ({ index, chance: chances[rank] ?? NaN }));
  }
  return summary;
}
