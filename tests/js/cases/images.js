// Pictures to tensors and back. The resized and grey values are torchvision's and Pillow's.

import * as torch from "cresset";
import { equal, fails, holds, ok, test } from "../harness.js";

const [height, width] = [3, 5];
const inBrowser = /** @type {const} */ ({ inBrowser: true });

/** Uneven bytes. A canvas keeps colours exactly only where they are opaque. */
function pixels({ isOpaque = false } = {}) {
  const byte = (/** @type {number} */ at) => (isOpaque && at % 4 === 3 ? 255 : (7 * at * at) % 256);
  return { data: Uint8ClampedArray.from({ length: 4 * height * width }, (_, at) => byte(at)), height, width };
}

/** @param {{ data: Uint8ClampedArray }} source */
function planes({ data }, channels = 3, most = 255) {
  /** @type {<Item>(length: number, item: (at: number) => Item) => Item[]} */
  const list = (length, item) => Array.from({ length }, (_, at) => item(at));
  return list(channels, (c) => list(height, (y) => list(width, (x) => Number(data[4 * (y * width + x) + c]) / most)));
}

function painted() {
  const canvas = Object.assign(document.createElement("canvas"), { height, width });
  canvas.getContext("2d")?.putImageData(new ImageData(pixels({ isOpaque: true }).data, width), 0, 0);
  return canvas;
}

/** @param {torch.Tensor} image */
async function shown(image) {
  const canvas = new OffscreenCanvas(7, 7);
  await torch.draw(image, canvas);
  return [...(canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data ?? [])];
}

test("pixels become planes, in the dtype and with the channels asked for", async (on) => {
  const image = torch.fromImage(pixels(), on);
  equal([image.dtype, image.device, image.isContiguous()], ["float32", on.device, true]);
  await holds(image, planes(pixels()), 1e-7);
  await holds(torch.fromImage(pixels(), { ...on, dtype: "uint8", channels: 4 }), planes(pixels(), 4, 1));
  const half = torch.fromImage(pixels(), { ...on, dtype: "float16" });
  equal(half.dtype, "float16");
  await holds(half, planes(pixels()), 2 ** -11);
  if (on.device === "cpu") await holds(torch.fromImage(pixels(), { dtype: "float64" }), planes(pixels()));
  await holds(torch.fromImage(pixels(), { ...on, dtype: "uint8", channels: 1 }), [
    [
      [7, 165, 111, 176, 161],
      [87, 85, 201, 135, 113],
      [209, 153, 109, 215, 212],
    ],
  ]);
});

test("a picture is resized as torchvision does, and leaves only its result in memory", async (on) => {
  const before = torch.memoryStats(on.device).allocatedBytes;
  const small = torch.fromImage(pixels(), { ...on, size: [2, 2] });
  const reds = [0.51123, 0.462745, 0.682353, 0.519786];
  const others = [0.348663, 0.648128, 0.523351, 0.737255, 0.554724, 0.608913, 0.504813, 0.673084];
  equal(small.shape, [3, 2, 2]);
  await torch.scope(() => holds(small.flatten(), [...reds, ...others], 1e-6));
  small.dispose();
  ok(torch.memoryStats(on.device).allocatedBytes <= before);

  const wide = torch.fromImage(pixels(), { ...on, size: [1, 7], dtype: "uint8" });
  await holds(wide.get(0), [[158, 172, 160, 103, 127, 122, 103]]);
});

test("bad pixels and options are errors that say what is wrong", async (on) => {
  /** @type {(source: unknown, options?: object) => () => unknown} */
  const from = (source, options) => () => torch.fromImage(/** @type {never} */ (source), { ...on, ...options });
  await fails("value", /^fromImage: source must be .* not "cat.png"/, from("cat.png"));
  await fails("value", /^fromImage: source must be .* not null/, from(null));
  await fails("value", /is an await missing/, from(Promise.resolve(pixels())));
  await fails("value", /^fromImage: data must be 48 bytes/, from({ ...pixels(), width: 4 }));
  await fails("value", /^fromImage: data must be 60 bytes/, from({ ...pixels(), data: new Float32Array(60) }));
  await fails("value", /^fromImage: size must be/, from(pixels(), { size: 224 }));
  await fails("value", /^fromImage: size must be/, from(pixels(), { size: [0, 2] }));
  await fails("value", /^fromImage: channels must be/, from(pixels(), { channels: 2 }));
  await fails("value", /the nearest is channels/, from(pixels(), { channel: 1 }));
  await fails("dtype", /^fromImage: .* not int32/, from(pixels(), { dtype: "int32" }));
  await fails("device", /^fromImage: "cuda"/, from(pixels(), { device: "cuda" }));
});

test(
  "every kind of source gives its own pixels, whatever its size on the page",
  async (on) => {
    const canvas = painted();
    const image = Object.assign(new Image(50, 50), { src: canvas.toDataURL() });
    await image.decode();
    const offscreen = new OffscreenCanvas(width, height);
    offscreen.getContext("2d")?.drawImage(canvas, 0, 0);
    const frame = new VideoFrame(canvas, { timestamp: 0 });
    const expected = pixels({ isOpaque: true });
    const data = new ImageData(expected.data, width);
    for (const source of [data, canvas, offscreen, image, await createImageBitmap(canvas), frame]) {
      await holds(torch.fromImage(source, on), planes(expected), 1e-7);
    }
    frame.close();
  },
  inBrowser,
);

test(
  "a video gives the frame that it shows",
  async (on) => {
    const canvas = document.createElement("canvas");
    const video = Object.assign(document.createElement("video"), { muted: true, width: 50 });
    const context = Object.assign(canvas, { height: 16, width: 32 }).getContext("2d");
    ok(context);
    video.srcObject = canvas.captureStream();
    await fails("value", /has not loaded/, () => torch.fromImage(video, on));
    Object.assign(context, { fillStyle: "#f00" }).fillRect(0, 0, 32, 16);
    await video.play();
    const frame = torch.fromImage(video, on);
    equal(frame.shape, [3, 16, 32]);
    await holds(frame.mean([1, 2]), [1, 0, 0], 0.05);
  },
  inBrowser,
);

test(
  "a source without pixels is an error, and not a black picture",
  async (on) => {
    const [bitmap, frame] = [await createImageBitmap(painted()), new VideoFrame(painted(), { timestamp: 0 })];
    bitmap.close();
    frame.close();
    const broken = Object.assign(new Image(5, 5), { src: "data:image/png,nothing" });
    await broken.decode().catch(() => null);
    for (const source of [bitmap, frame, broken, new Image(5, 5), new OffscreenCanvas(0, 4)]) {
      await fails("value", /^fromImage: the source has no pixels/, () => torch.fromImage(source, on));
    }
    await fails("value", /^fromImage: TypeError/, () => torch.fromImage({ height, width }, on));
    await fails("value", /cannot hold 70000 × 1/, () => torch.fromImage(new OffscreenCanvas(70_000, 1), on));
  },
  inBrowser,
);

test(
  "a drawn tensor gives back the pixels that it came from, and sizes the canvas",
  async (on) => {
    const source = pixels({ isOpaque: true });
    for (const options of /** @type {const} */ ([{}, { dtype: "uint8" }, { dtype: "float16" }, { channels: 4 }])) {
      equal(await shown(torch.fromImage(source, { ...on, ...options })), [...source.data]);
    }
    const canvas = document.createElement("canvas");
    await torch.draw(torch.fromImage(source, on).requiresGrad_().mT, canvas);
    equal([canvas.height, canvas.width], [width, height]);
    ok(await torch.fromImage(canvas, on).mT.equal(torch.fromImage(source, on)));

    const greys = (/** @type {number[]} */ levels) => levels.flatMap((level) => [level, level, level, 255]);
    equal(await shown(torch.tensor([[-1, 0.2, 2, NaN]], on)), greys([0, 51, 255, 0]));
    equal(await shown(torch.tensor([[[true, false]]], on)), greys([255, 0]));
    equal(await shown(torch.tensor([1, 0, 0, 0.2], on).view(4, 1, 1)), [255, 0, 0, 51]);
  },
  inBrowser,
);

test(
  "what cannot be drawn is an error, and leaves the canvas alone",
  async (on) => {
    const canvas = new OffscreenCanvas(7, 7);
    for (const shape of [[], [4], [2, 4, 4], [1, 3, 4, 4], [3, 0, 4]]) {
      await fails("shape", /^draw: the shape must be/, () => torch.draw(torch.zeros(shape, on), canvas));
    }
    const image = torch.ones([2, 2], on);
    await fails("dtype", /^draw: .* not int64/, () => torch.draw(image.long(), canvas));
    await fails("value", /^draw: image must be a tensor/, () => torch.draw(/** @type {never} */ (canvas), canvas));
    await fails("value", /^draw: canvas must be .* not null/, () => torch.draw(image, /** @type {never} */ (null)));
    canvas.getContext("bitmaprenderer");
    await fails("value", /^draw: canvas must be a canvas whose context is 2d/, () => torch.draw(image, canvas));
    equal(canvas.width, 7);
  },
  inBrowser,
);

test(
  "a worker reads a bitmap, and draws on a canvas of the page",
  async (on) => {
    const [bitmap, canvas] = [await createImageBitmap(painted()), document.createElement("canvas")];
    const offscreen = canvas.transferControlToOffscreen();
    const worker = new Worker(new URL("../image-worker.js", import.meta.url), { type: "module" });
    worker.postMessage({ entry: import.meta.resolve("cresset"), bitmap, offscreen, ...on }, [bitmap, offscreen]);
    /** @type {MessageEvent<ImageBitmap>} */
    const { data: negative } = await new Promise((resolve, reject) =>
      Object.assign(worker, { onmessage: resolve, onerror: reject }),
    );
    worker.terminate();
    await holds(torch.fromImage(negative, on).neg().add(1), planes(pixels({ isOpaque: true })), 1e-6);
    await fails("value", /^draw: InvalidStateError/, () => torch.draw(torch.ones([1, 1], on), canvas));
  },
  inBrowser,
);
