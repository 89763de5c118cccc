// Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research (MIT licence).

import * as torch from "cresset";

export const HOME = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion";

export class Samples {
  /**
   * @param {torch.Tensor} pixels `[count, 1, 28, 28]`, in bytes
   * @param {torch.Tensor} labels
   */
  constructor(pixels, labels) {
    this.pixels = pixels;
    this.labels = labels;
    this.count = labels.numel();
  }

  /**
   * @param {"train" | "t10k"} part
   * @param {(name: string) => Promise<Blob>} open gives the file of a name, or that file gzipped
   * @param {torch.Device} device
   */
  static async load(part, open, device) {
    /** @param {string} name */
    const read = async (name) => readIdx(name, await open(name));
    const [pixels, labels] = [await read(`${part}-images-idx3-ubyte`), await read(`${part}-labels-idx1-ubyte`)];
    return new Samples(pixels.view(labels.numel(), 1, 28, 28).to(device), labels.long().to(device));
  }

  /**
   * The images at `positions`, with values from 0 to 1, and their labels.
   * @param {torch.Tensor} positions
   */
  batch(positions) {
    return { images: this.pixels.get(positions).div(255), labels: this.labels.get(positions) };
  }
}

/**
 * An IDX file of bytes, perhaps gzipped: 0, 0, 8, the rank, each size in four big-endian bytes, then the values.
 * @param {string} name
 * @param {Blob} file
 */
async function readIdx(name, file) {
  const [first] = new Uint8Array(await file.slice(0, 1).arrayBuffer());
  const plain = first === 0x1f ? new Response(file.stream().pipeThrough(new DecompressionStream("gzip"))) : file;
  const bytes = new DataView(await plain.arrayBuffer());
  if (bytes.byteLength < 4 || bytes.getUint32(0) >> 8 !== 8) throw new Error(`${name} is not an IDX file of bytes`);
  const shape = Array.from({ length: bytes.getUint8(3) }, (_, dim) => bytes.getUint32(4 + 4 * dim));
  return torch.tensor(new Uint8Array(bytes.buffer, 4 + 4 * shape.length)).view(shape);
}
