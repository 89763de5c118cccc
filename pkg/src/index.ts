// The package's entry: `import * as torch from "cresset"`.

export * from "../generated/torch.js";
export * as linalg from "../generated/linalg.js";

export * as amp from "./amp.js";
export * as autograd from "./autograd/index.js";
export {
  autocast,
  enableGrad,
  inferenceMode,
  isAutocastEnabled,
  isGradEnabled,
  isInferenceModeEnabled,
  noGrad,
  setGradEnabled,
} from "./autograd/modes.js";
export { tensor, type TensorData, type TensorOptions } from "./create.js";
export * from "./dtypes.js";
export { CressetError, type ErrorCode } from "./error.js";
export * as export from "./export/index.js";
export * as gpu from "./gpu.js";
export { type Canvas, draw, fromImage, type ImageOptions, type ImageSource } from "./image.js";
export { type Index, slice, type Slice } from "./indexing.js";
export { getNumThreads, init, type InitOptions } from "./init.js";
export { load } from "./io/load.js";
export { save } from "./io/save.js";
export type { FileSource, LoadOptions, Progress } from "./io/source.js";
export type { Data } from "./io/tree.js";
export type { WasmSource } from "./loader.js";
export { memoryStats, type MemoryStats } from "./memory.js";
export * from "./memory-formats.js";
export * as nn from "./nn/index.js";
export * as optim from "./optim/index.js";
export * as profiler from "./profiler.js";
export * as quantization from "./quantization.js";
export { Generator, initialSeed, manualSeed } from "./random.js";
export type { Item, Nested, TypedArray } from "./reads.js";
export { keep, scope } from "./scope.js";
export { isFloatingPoint, isTensor, numel, type RemovableHandle, Tensor } from "./tensor.js";
export { asFloat, type Device, type DType, type Float, type Int, type Real, type Scalar } from "./types.js";
export * as utils from "./utils/index.js";
