// `torch.load`.

import * as core from "../../generated/core.js";
import { CressetError } from "../error.js";
import type { Tensor } from "../tensor.js";
import type { Bytes } from "./bytes.js";
import { beside, blame, checkLoadOptions, type FileSource, type LoadOptions, nameOf, withBytes } from "./source.js";
import { fromTree } from "./tree.js";

/** As `SNIFF_BYTES` in `src/io/format.rs`. */
const SNIFF_BYTES = 64;

/**
 * Reads safetensors (a sharded one by its index), `torch.save` files and `.npz` as a plain object, nested as it was
 * saved, and `.npy` or a lone tensor as a tensor. Formats are told apart by content, and nothing in a file is ever run.
 *
 * The type parameter says what you expect the file to hold; it is not checked.
 */
export async function load<Contents = Record<string, Tensor>>(
  source: FileSource,
  options: LoadOptions = {},
): Promise<Contents> {
  const device = checkLoadOptions("load", options);
  const read = (file: FileSource) => withBytes("load", file, options, (bytes) => parse(bytes, device));
  const loaded = await read(source);
  try {
    for (const file of loaded.shardFiles()) {
      const shard = await read(beside(source, file));
      blaming(file, () => loaded.addShard(file, shard));
    }
    return blaming(nameOf("load", source), () => fromTree(loaded.tree()) as Contents);
  } finally {
    loaded.free();
  }
}

function blaming<Result>(file: string, step: () => Result): Result {
  try {
    return step();
  } catch (error) {
    throw blame("load", file, error);
  }
}

async function parse(bytes: Bytes, device: number): Promise<core.Loaded> {
  const headerEnd = core.safetensorsHeaderEnd(bytes.read(0, await bytes.reach(SNIFF_BYTES)));
  if (headerEnd !== undefined) return parseAsItArrives(bytes, headerEnd, device);
  // The other formats say at their end what they hold.
  return new core.Loaded(bytes.read.bind(bytes), await bytes.reach(Infinity), device);
}

async function parseAsItArrives(bytes: Bytes, headerEnd: number, device: number): Promise<core.Loaded> {
  if ((await bytes.reach(headerEnd)) < headerEnd) throw new CressetError("format", "it is cut short within its header");
  const file = new core.Arriving(bytes.read(0, headerEnd), device);
  try {
    if (bytes.size !== undefined) file.checkSize(bytes.size);
    for (let wanted = file.wanted(); wanted.length > 0; wanted = file.wanted()) {
      const [start = 0, end = 0, tensorEnd = 0] = wanted;
      // A tensor's memory is taken only when there is reason to believe that its bytes exist.
      const needed = tensorEnd <= (bytes.expectedSize ?? 0) ? end : tensorEnd;
      const reached = await bytes.reach(needed);
      if (reached < needed) file.checkSize(reached);
      file.accept(bytes.read(start, end - start));
      bytes.forget(end);
    }
    file.checkSize(await bytes.reach(file.size() + 1));
    return file.finish();
  } finally {
    file.free();
  }
}
