// What an input tensor can be filled with.

import type { DType } from "cresset";

export const FILLS = {
  picture: "The picture",
  imagenet: "The picture, as for ImageNet",
  noise: "Normal noise",
  ones: "Ones",
  zeros: "Zeros",
  count: "0, 1, 2 and so on",
};

export type Fill = keyof typeof FILLS;

/** Whether `shape` is `[channels, height, width]`, or a batch of such, with 1 or 3 channels. */
export function isPicture(shape: readonly number[], dtype: DType): boolean {
  const [channels = 0, height = 0, width = 0] = shape.slice(-3);
  const hasRank = shape.length === 4 || (shape.length === 3 && channels === 3);
  return /float|uint8/.test(dtype) && hasRank && [1, 3].includes(channels) && Math.min(height, width) >= 8;
}

/** The fills that suit a tensor, with the likeliest first. */
export function fillsFor(shape: readonly number[], dtype: DType): Fill[] {
  const plain: Fill[] = ["ones", "zeros", "count"];
  if (!dtype.includes("float")) return isPicture(shape, dtype) ? ["picture", ...plain] : plain;
  if (!isPicture(shape, dtype)) return ["noise", ...plain];
  return shape.at(-3) === 3 ? ["picture", "imagenet", "noise", ...plain] : ["picture", "noise", ...plain];
}
