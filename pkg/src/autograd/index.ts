// `torch.autograd`.

export { backward, type BackwardOptions, grad, type GradOptions } from "./engine.js";
export { Function, type FunctionContext } from "./function.js";
export { gradcheck, type GradcheckOptions } from "./gradcheck.js";
export { detectAnomaly } from "./modes.js";
export type { Node } from "./node.js";
