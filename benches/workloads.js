// The workloads, and the groups in which they are reported. `docs/performance.md` says what each is for.

/** @import { InputSpec, Workload } from "./web/workload.js" */

/** @type {(shape: number[], scale?: number) => InputSpec} */
const floats = (shape, scale = 1) => ({ shape, scale });

/** @type {(shape: number[], low: number, high: number) => InputSpec} */
const ints = (shape, low, high) => ({ shape, ints: [low, high] });

/** @type {(shape: number[]) => InputSpec} */
const transposed = (shape) => ({ shape, transposed: true });

/** A weight and its bias. @type {(shape: [number, ...number[]], scale: number) => InputSpec[]} */
const layer = (shape, scale) => [floats(shape, scale), floats([shape[0]], scale)];

/** @type {(length: number) => Workload} */
const add = (length) => ({
  kind: "add",
  chain: length > 2 ** 16 ? 10 : 100,
  inputs: [floats([length]), floats([length])],
});

/** @type {(size: number) => Workload} */
const matmul = (size) => ({ kind: "matmul", inputs: [floats([size, size]), floats([size, size])] });

/** @type {(size: number) => Workload} */
const queue = (size) => ({
  kind: "queue",
  chain: 50,
  // At this scale the products neither grow nor fade.
  inputs: [floats([size, size]), floats([size, size], Math.sqrt(3 / size))],
  only: ["native", "chromium"],
});

/** @type {(batch: number) => Workload} */
const mlp = (batch) => ({
  kind: "mlp",
  lr: 1e-3,
  inputs: [floats([batch, 784]), ints([batch], 0, 10), ...layer([256, 784], 0.036), ...layer([10, 256], 0.06)],
});

/** @type {(batch: number) => Workload} */
const cnn = (batch) => ({
  kind: "cnn",
  lr: 1e-3,
  inputs: [
    floats([batch, 1, 28, 28]),
    ints([batch], 0, 10),
    ...layer([16, 1, 3, 3], 0.33),
    ...layer([32, 16, 3, 3], 0.083),
    ...layer([10, 1568], 0.025),
  ],
});

/** @type {(rows: number) => Workload} */
const softmax = (rows) => ({ kind: "softmax", inputs: [floats([rows, 1024], 4)] });

/** @type {(batch: number) => Workload} */
const conv = (batch) => ({ kind: "conv", inputs: [floats([batch, 64, 56, 56]), floats([64, 64, 3, 3], 0.04)] });

/**
 * A workload at some size, and at ten times that.
 * @type {(name: string, at: (size: number) => Workload, size: number) => Record<string, Workload>}
 */
const scaled = (name, at, size) => {
  const measured = { weighed: true, only: ["pytorch", "native", "node", "chromium"] };
  return { [`scale-${name}`]: { ...at(size), ...measured }, [`scale-${name}-x10`]: { ...at(10 * size), ...measured } };
};

const SQUARE = [1024, 1024];
const SIZES = ["1", "4", "16", "64", "256", "1k", "4k", "16k", "64k", "256k", "1m", "4m"];
const GPT2_WORDS = 50257;

/** @type {Record<string, Record<string, Workload>>} */
export const GROUPS = {
  core: {
    add1: add(1),
    add4m: add(2 ** 22),
    matmul64: matmul(64),
    matmul256: matmul(256),
    matmul1024: matmul(1024),
    matvec: { kind: "matmul", inputs: [floats([1, 768]), floats([768, 3072])] },
    softmax: softmax(512),
    conv: conv(1),
    mlp: mlp(128),
    cnn: cnn(64),
    resnet18: { kind: "model", model: "resnet18", inputs: [floats([1, 3, 224, 224], 2)] },
    minilm: {
      kind: "model",
      model: "minilm",
      inputs: [ints([1, 128], 1000, 30000), ints([1, 128], 1, 2), ints([1, 128], 0, 1)],
    },
  },
  sizes: Object.fromEntries(SIZES.map((size, power) => [`add${size}`, add(4 ** power)])),
  layouts: {
    "add-row": { kind: "add", chain: 10, inputs: [floats(SQUARE), floats([1024])] },
    "add-column": { kind: "add", chain: 10, inputs: [floats(SQUARE), floats([1024, 1])] },
    "add-outer": { kind: "add", inputs: [floats([1024, 1]), floats([1024])] },
    "add-transposed": { kind: "add", inputs: [transposed(SQUARE), floats(SQUARE)] },
    "matmul-tn": { kind: "matmul", inputs: [transposed([512, 512]), floats([512, 512])] },
    "matmul-nt": { kind: "matmul", inputs: [floats([512, 512]), transposed([512, 512])] },
    "matvec-nt": { kind: "matmul", inputs: [floats([1, 768]), transposed([3072, 768])] },
  },
  scale: {
    ...scaled("add", add, 2 ** 22),
    ...scaled("matmul", (rows) => ({ kind: "matmul", inputs: [floats([rows, 1024]), floats(SQUARE)] }), 256),
    ...scaled("softmax", softmax, 512),
    ...scaled("conv", conv, 1),
    ...scaled("mlp", mlp, 128),
    ...scaled("cnn", cnn, 64),
  },
  gpt2: {
    "gpt2-prefill": { kind: "model", model: "gpt2-prefill", inputs: [ints([1, 128], 0, GPT2_WORDS)] },
    "gpt2-decode": {
      kind: "model",
      model: "gpt2-decode",
      // By layer, the keys and values of 128 tokens.
      inputs: [ints([1, 1], 0, GPT2_WORDS), floats([6, 2, 1, 12, 128, 64])],
    },
    "gpt2-train": {
      kind: "model",
      model: "gpt2-loss",
      lr: 1e-5,
      inputs: [ints([1, 64], 0, GPT2_WORDS), ints([64], 0, GPT2_WORDS)],
    },
  },
  memory: {
    // As many weights as `gpt2-decode` reads.
    bandwidth: { kind: "sum", inputs: [floats([1024, 79232])], only: ["pytorch", "native", "node", "chromium"] },
  },
  page: {
    startup: { ...add(1), chain: 1, fromImport: true, only: ["chromium", "jax-js", "tfjs", "ort-web"] },
  },
  gpu: {
    queue256: queue(256),
    queue1024: { ...queue(1024), hardwareOnly: true },
  },
};
