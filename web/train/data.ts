// The data sets that the page offers.

import type { Device } from "cresset";
import { HOME, Samples } from "../../examples/train/fashion-mnist.js";
import { download } from "../shared/download.js";
import { drawShapes, SHAPES } from "./shapes.js";

/** Fashion-MNIST comes from `files` if there are any, or else from the folder at `url`, or else from its home. */
export type Source = { name: "shapes" } | { name: "fashion"; files: File[]; url: string | null };

export interface DataSet {
  classes: string[];
  training: Samples;
  testing: Samples;
  /** How many epochs make a round of training. */
  epochs: number;
}

const CLOTHES = ["T-shirt", "Trousers", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Boot"];

/** By URL, so that starting again fetches nothing. */
const downloaded = new Map<string, Blob>();

/** @param onProgress gets the bytes downloaded so far */
export async function loadData(
  source: Source,
  device: Device,
  onProgress: (bytes: number) => unknown,
): Promise<DataSet> {
  if (source.name === "shapes") {
    return {
      classes: Object.keys(SHAPES),
      training: drawShapes(64, device),
      testing: drawShapes(10, device),
      epochs: 6,
    };
  }
  let loaded = 0;
  const fetched = async (name: string) => {
    const url = `${source.url ?? HOME}/${name}.gz`;
    const blob = downloaded.get(url) ?? (await download(url, (bytes) => onProgress((loaded += bytes))));
    downloaded.set(url, blob);
    return blob;
  };
  const picked = (name: string) => {
    const file = source.files.find((candidate) => candidate.name.startsWith(name));
    const names = source.files.map((candidate) => candidate.name).join(", ");
    return file ? Promise.resolve(file) : Promise.reject(new Error(`${name} is not among the files picked: ${names}`));
  };
  const open = source.files.length > 0 ? picked : fetched;
  const [training, testing] = [await Samples.load("train", open, device), await Samples.load("t10k", open, device)];
  return { classes: CLOTHES, training, testing, epochs: 1 };
}
