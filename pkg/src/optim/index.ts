// `torch.optim`.

export {
  Adagrad,
  type AdagradOptions,
  Adam,
  type AdamOptions,
  AdamW,
  type AdamWOptions,
  RMSprop,
  type RMSpropOptions,
  SGD,
  type SGDOptions,
} from "./algorithms.js";
export * as lrScheduler from "./lr-scheduler.js";
export { type GroupOptions, Optimizer, type ParamGroup, type Params, type ParamState } from "./optimizer.js";
export type { OptimizerStateDict } from "./state.js";
