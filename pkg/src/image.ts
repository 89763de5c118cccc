// Pictures in and out: `torch.fromImage` and `torch.draw`.
//
// The public types are structural, so that a project without the DOM's library can compile them.

import { interpolate } from "../generated/functional.js";
import { checkKeywords } from "./checks.js";
import { tensor } from "./create.js";
import { CressetError, wrongArgument } from "./error.js";
import { liveSlot } from "./handle.js";
import { scope } from "./scope.js";
import { checked, listOf, positive, tensor as aTensor } from "./signature.js";
import type { Tensor } from "./tensor.js";
import { type Device, deviceNumber, type DType, dtypeNumber } from "./types.js";

/**
 * An image, bitmap, canvas, video or video frame; or `ImageData`, which may be any object with rows of RGBA bytes in
 * `data`.
 */
export type ImageSource =
  | { readonly width: number; readonly height: number; readonly data?: ArrayBufferView }
  | { readonly displayWidth: number; readonly displayHeight: number };

/** A canvas element or an `OffscreenCanvas`. */
export interface Canvas {
  width: number;
  height: number;
  getContext(kind: "2d"): unknown;
}

/** What {@link fromImage} takes. */
export interface ImageOptions {
  device?: Device | null;
  /** A floating-point dtype for values from 0 to 1, or `uint8` for 0 to 255. By default `float32`. */
  dtype?: DType | null;
  /** `[height, width]` to resize to, as torchvision's `Resize` does: bilinear, with antialiasing. */
  size?: readonly number[] | null;
  /** 1 for grey, 3 for red, green and blue, or 4 for alpha too. By default 3. */
  channels?: 1 | 3 | 4;
}

/** Whatever any source may have. */
type Source = Partial<HTMLImageElement & Omit<HTMLVideoElement, keyof HTMLElement> & VideoFrame & ImageData>;

const CHANNELS: readonly unknown[] = [1, 3, 4];
/** How much red, green and blue count towards grey, by ITU-R 601. */
const LUMA = [0.299, 0.587, 0.114];
/** The `readyState` from which a video has a frame. */
const HAVE_CURRENT_DATA = 2;

/** The pixels that `source` shows now, as a `[channels, height, width]` tensor, like torchvision's `ToTensor`. */
export function fromImage(source: ImageSource, options: ImageOptions = {}): Tensor {
  checkKeywords("fromImage", options, ["device", "dtype", "size", "channels"]);
  const { size, channels = 3 } = options;
  const [device, dtype] = [options.device ?? "cpu", options.dtype ?? "float32"];
  deviceNumber("fromImage", device);
  dtypeNumber("fromImage", dtype);
  checkDtype("fromImage", dtype);
  if (!CHANNELS.includes(channels)) throw wrongArgument("fromImage", "channels", "1, 3 or 4", channels);
  if (size != null && !(listOf(positive).admits(size) && size.length === 2)) {
    throw wrongArgument("fromImage", "size", "[height, width], both positive integers", size);
  }
  const { data, height, width } = pixelsOf(source);
  return scope(() => {
    const colours = tensor(data, { device }).view(height, width, 4).permute(2, 0, 1);
    let image = colours.narrow(0, 0, Math.max(channels, 3)).contiguous();
    if (channels === 1) image = image.mul(tensor(LUMA, { device }).view(3, 1, 1)).sum(0, true);
    if (size) image = interpolate(image.float().unsqueeze(0), size, { mode: "bilinear", antialias: true }).squeeze(0);
    if (dtype === "uint8") return image.round().to(dtype);
    // Dividing in `float16` or `bfloat16` would round twice.
    return (dtype === "float64" ? image.double() : image).div(255).to(dtype);
  });
}

/**
 * Shows a `[height, width]` or `[channels, height, width]` tensor, with 1, 3 or 4 channels, on a canvas, which takes
 * its size. Floats are clamped to [0, 1], `uint8` runs to 255, and `true` is white.
 */
export async function draw(image: Tensor, canvas: Canvas): Promise<void> {
  liveSlot("draw", checked("draw", "image", aTensor, image));
  const { shape, dtype } = image;
  if (dtype !== "bool") checkDtype("draw", dtype);
  const [channels = 0, height, width, excess] = shape.length === 2 ? [1, ...shape] : shape;
  if (!CHANNELS.includes(channels) || !height || !width || excess !== undefined) {
    const wanted = "[height, width] or [1, 3 or 4, height, width], and not empty";
    throw new CressetError("shape", `draw: the shape must be ${wanted}, but is [${shape.join(", ")}]`);
  }
  const context = orRefuse("draw", () => (canvas as Partial<OffscreenCanvas> | null)?.getContext?.("2d"));
  if (!context) throw wrongArgument("draw", "canvas", "a canvas whose context is 2d", canvas);

  const values = (await image.toTypedArray()) as ArrayLike<number>;
  const pixels = new ImageData(width, height);
  const [data, area, scale] = [pixels.data.fill(255), width * height, dtype === "uint8" ? 1 : 255];
  for (let channel = 0; channel < Math.max(channels, 3); channel++) {
    const plane = (channel % channels) * area;
    for (let at = 0; at < area; at++) data[4 * at + channel] = scale * (values[plane + at] as number);
  }
  // Setting a size, even the same one, resets the context.
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.putImageData(pixels, 0, 0);
}

function checkDtype(op: string, dtype: DType): void {
  if (!/uint8|float/.test(dtype)) throw new CressetError("dtype", `${op}: pixels are floats or uint8, not ${dtype}`);
}

function pixelsOf(given: unknown): Pick<ImageData, "data" | "height" | "width"> {
  const source = Object(given) as Source;
  // An element's `width` is that of its box on the page.
  const width = source.naturalWidth ?? source.videoWidth ?? source.displayWidth ?? source.width;
  const height = source.naturalHeight ?? source.videoHeight ?? source.displayHeight ?? source.height;
  if (width === undefined || height === undefined) {
    throw wrongArgument("fromImage", "source", "ImageData, an image, a bitmap, a canvas or a video frame", given);
  }
  // A canvas would draw these as nothing, without a word.
  const isLoading = source.complete === false || (source.readyState ?? HAVE_CURRENT_DATA) < HAVE_CURRENT_DATA;
  if (isLoading || !positive.admits(width) || !positive.admits(height)) {
    throw new CressetError("value", "fromImage: the source has no pixels: it is empty, closed, or has not loaded");
  }
  const { data } = source;
  if (data) {
    if (/^Uint8/.test(data[Symbol.toStringTag]) && data.length === 4 * width * height) return { data, height, width };
    throw wrongArgument("fromImage", "data", `${4 * width * height} bytes, 4 for each pixel`, data);
  }
  return orRefuse("fromImage", () => {
    const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    context?.drawImage(given as CanvasImageSource, 0, 0, width, height);
    const pixels = context?.getImageData(0, 0, width, height);
    // Past its limits Chromium loses the context, which then reads as zeros. Safari lacks the method.
    if (pixels && !(context as Partial<CanvasState>).isContextLost?.()) return pixels;
    throw new RangeError(`a canvas cannot hold ${width} × ${height} pixels`);
  });
}

/** Gives what the browser refuses, such as reading another origin's picture, as an error of ours. */
function orRefuse<Result>(op: string, action: () => Result): Result {
  try {
    return action();
  } catch (cause) {
    throw new CressetError("value", `${op}: ${String(cause)}`, { cause });
  }
}
