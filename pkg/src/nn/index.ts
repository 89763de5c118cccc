// `torch.nn`.

export * as functional from "../../generated/functional.js";
export type { HookOptions } from "./hooks.js";
export * as init from "./init.js";
export { Module, type NamingOptions } from "./module.js";
export * from "./modules/activation.js";
export { MultiheadAttention } from "./modules/attention.js";
export { ModuleDict, ModuleList, ParameterDict, ParameterList, Sequential } from "./modules/containers.js";
export { Conv1d, Conv2d, Conv3d, ConvTranspose1d, ConvTranspose2d, ConvTranspose3d } from "./modules/convolution.js";
export { Bilinear, Embedding, Linear } from "./modules/linear.js";
export * from "./modules/loss.js";
export {
  BatchNorm1d,
  BatchNorm2d,
  BatchNorm3d,
  GroupNorm,
  InstanceNorm1d,
  InstanceNorm2d,
  InstanceNorm3d,
  LayerNorm,
  LocalResponseNorm,
  RMSNorm,
} from "./modules/normalization.js";
export * from "./modules/pooling.js";
export { GRU, GRUCell, LSTM, LSTMCell, type LSTMState, RNN, RNNCell } from "./modules/recurrent.js";
export * from "./modules/shape.js";
export {
  Transformer,
  TransformerDecoder,
  TransformerDecoderLayer,
  TransformerEncoder,
  TransformerEncoderLayer,
} from "./modules/transformer.js";
export { Parameter } from "./parameter.js";
export type { IncompatibleKeys, StateDict } from "./state.js";
export * as utils from "./utils.js";
