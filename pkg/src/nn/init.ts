// `torch.nn.init`: each function fills a tensor in place without recording gradients, and returns it.

import { eye, full, randn, randperm } from "../../generated/torch.js";
import { noGrad } from "../autograd/modes.js";
import { finfo } from "../dtypes.js";
import { CressetError } from "../error.js";
import type { Generator } from "../random.js";
import { scope } from "../scope.js";
import {
  type Arguments,
  bind,
  type Bound,
  generator,
  kind,
  oneOf,
  orNull,
  positive,
  probability,
  real,
  type Signature,
} from "../signature.js";
import { type Tensor, tensorSlot } from "../tensor.js";

const GAINS = {
  linear: 1,
  conv1d: 1,
  conv2d: 1,
  conv3d: 1,
  conv_transpose1d: 1,
  conv_transpose2d: 1,
  conv_transpose3d: 1,
  sigmoid: 1,
  tanh: 5 / 3,
  relu: Math.SQRT2,
  leaky_relu: Math.SQRT2,
  selu: 3 / 4,
};

/** What a gain is known for. */
export type Nonlinearity = keyof typeof GAINS;

const nonlinearity = kind<Nonlinearity>("a name such as relu", (name) => Object.hasOwn(GAINS, name as string));
const GENERATOR = ["generator", generator, null] as const;
const SCALED = [["gain", real, 1], GENERATOR] as const;
const KAIMING = [
  ["a", real, 0],
  ["mode", oneOf("fan_in", "fan_out"), "fan_in"],
  ["nonlinearity", nonlinearity, "leaky_relu"],
  GENERATOR,
] as const;

/** A function of a tensor and the arguments of a signature, which returns that tensor. */
export type Initializer<Of extends Signature> = <Filled extends Tensor>(
  tensor: Filled,
  ...args: Arguments<Of>
) => Filled;

/* @__NO_SIDE_EFFECTS__ */
function initializer<const Of extends Signature>(
  op: string,
  signature: Of,
  fill: (tensor: Tensor, settings: Bound<Of>, op: string) => unknown,
): Initializer<Of> {
  return (tensor, ...args) => {
    tensorSlot(op, "tensor", tensor);
    const settings = bind(op, signature, args);
    if (tensor.numel() > 0) scope(() => noGrad(() => void fill(tensor, settings, op)));
    return tensor;
  };
}

/** The factor that keeps the variance of activations through `name`. `param` is the slope of `leaky_relu`. */
export function calculateGain(name: Nonlinearity, param: number | null = null): number {
  const signature = [
    ["nonlinearity", nonlinearity],
    ["param", orNull(real)],
  ] as const;
  const slope = bind("calculateGain", signature, [name, param]).param ?? 0.01;
  return name === "leaky_relu" ? GAINS[name] / Math.hypot(1, slope) : GAINS[name];
}

/** `constant_(tensor, val)` fills it with `val`. */
export const constant_ = initializer("constant_", [["val", real]], (tensor, { val }) => tensor.fill_(val));

/** Fills a tensor with ones. */
export const ones_ = initializer("ones_", [], (tensor) => tensor.fill_(1));

/** Fills a tensor with zeros. */
export const zeros_ = initializer("zeros_", [], (tensor) => tensor.zero_());

/** `uniform_(tensor, a = 0, b = 1)` draws uniformly between `a` and `b`. */
export const uniform_ = initializer(
  "uniform_",
  [["a", real, 0], ["b", real, 1], GENERATOR],
  (tensor, { a, b, generator }) => tensor.uniform_(a, b, { generator }),
);

/** `normal_(tensor, mean = 0, std = 1)` draws from a normal distribution. */
export const normal_ = initializer(
  "normal_",
  [["mean", real, 0], ["std", real, 1], GENERATOR],
  (tensor, { mean, std, generator }) => tensor.normal_(mean, std, { generator }),
);

/** `truncNormal_(tensor, mean = 0, std = 1, a = -2, b = 2)` draws from a normal distribution cut to `[a, b]`. */
export const truncNormal_ = initializer(
  "truncNormal_",
  [["mean", real, 0], ["std", real, 1], ["a", real, -2], ["b", real, 2], GENERATOR],
  (tensor, { mean, std, a, b, generator }) => {
    // Inverts the distribution function, in at least float32, and short of ±1, where the inverse is infinite.
    const dtype = tensor.dtype === "float64" ? "float64" : "float32";
    const [scale, limit] = [std * Math.SQRT2, 1 - finfo(dtype).eps / 2];
    const erf = (bound: number) =>
      full([], (bound - mean) / scale, { dtype: "float64" })
        .erf_()
        .itemSync();
    const wide = tensor.newEmpty(tensor.shape, { dtype });
    wide.uniform_(erf(a), erf(b), { generator }).clamp_(-limit, limit);
    tensor.copy_(wide.erfinv_().mul_(scale).add_(mean).clamp_(a, b));
  },
);

/** `xavierUniform_(tensor, gain = 1)` draws uniformly, with the variance `2 gain² / (fanIn + fanOut)`. */
export const xavierUniform_ = initializer("xavierUniform_", SCALED, (tensor, { gain, generator }, op) =>
  uniformWithDeviation(tensor, xavierDeviation(op, tensor, gain), generator),
);

/** `xavierNormal_(tensor, gain = 1)` draws normally, with the variance `2 gain² / (fanIn + fanOut)`. */
export const xavierNormal_ = initializer("xavierNormal_", SCALED, (tensor, { gain, generator }, op) =>
  tensor.normal_(0, xavierDeviation(op, tensor, gain), { generator }),
);

/** `kaimingUniform_(tensor, a = 0, mode = "fan_in", nonlinearity = "leaky_relu")`: variance `gain² / fan`. */
export const kaimingUniform_ = initializer("kaimingUniform_", KAIMING, (tensor, settings, op) =>
  uniformWithDeviation(tensor, kaimingDeviation(op, tensor, settings), settings.generator),
);

/** `kaimingNormal_(tensor, a = 0, mode = "fan_in", nonlinearity = "leaky_relu")`: variance `gain² / fan`. */
export const kaimingNormal_ = initializer("kaimingNormal_", KAIMING, (tensor, settings, op) =>
  tensor.normal_(0, kaimingDeviation(op, tensor, settings), { generator: settings.generator }),
);

/** Makes a matrix the identity. */
export const eye_ = initializer("eye_", [], (tensor, _, op) => {
  const [rows, columns] = checkedShape(op, tensor, 2, 2);
  tensor.copy_(eye(rows, columns, { device: tensor.device }));
});

/** `dirac_(tensor, groups = 1)` makes a convolution's weight pass as many channels as it can through unchanged. */
export const dirac_ = initializer("dirac_", [["groups", positive, 1]], (tensor, { groups }, op) => {
  const [outputs, inputs, ...kernel] = checkedShape(op, tensor, 3, 5);
  if (outputs % groups !== 0)
    throw new CressetError("shape", `${op}: ${groups} groups do not divide ${outputs} channels`);
  const centre = tensor.zero_().get("...", ...kernel.map((size) => Math.floor(size / 2)));
  centre.copy_(eye(outputs / groups, inputs, { device: tensor.device }).repeat(groups, 1));
});

/** `orthogonal_(tensor, gain = 1)` makes the rows orthonormal, or the columns if they are fewer, times `gain`. */
export const orthogonal_ = initializer("orthogonal_", SCALED, (tensor, { gain, generator }, op) => {
  const [rows] = checkedShape(op, tensor, 2, Infinity);
  const columns = tensor.numel() / rows;
  // Gram–Schmidt is many small steps, which suit the CPU. Projecting twice keeps it accurate.
  const basis = randn([Math.min(rows, columns), Math.max(rows, columns)], { generator, dtype: "float64" });
  for (const [at, row] of basis.unbind(0).entries()) {
    scope(() => {
      const earlier = basis.narrow(0, 0, at);
      for (let pass = 0; pass < 2; pass++) row.sub_(earlier.matmul(row).matmul(earlier));
      row.div_(row.dot(row).sqrt());
    });
  }
  tensor.copy_((rows > columns ? basis.t() : basis).mul(gain).reshape(tensor.shape));
});

/** `sparse_(tensor, sparsity, std = 0.01)` draws a matrix normally, and zeroes that share of each column. */
export const sparse_ = initializer(
  "sparse_",
  [["sparsity", probability], ["std", real, 0.01], GENERATOR],
  (tensor, { sparsity, std, generator }, op) => {
    const [rows] = checkedShape(op, tensor, 2, 2);
    for (const column of tensor.normal_(0, std, { generator }).unbind(1)) {
      column.maskedFill_(randperm(rows, { generator, device: tensor.device }).lt(Math.ceil(sparsity * rows)), 0);
    }
  },
);

function checkedShape(op: string, tensor: Tensor, fewest: number, most: number): [number, number, ...number[]] {
  const { shape } = tensor;
  if (shape.length >= fewest && shape.length <= most) return shape as [number, number, ...number[]];
  const wanted = most === fewest ? fewest : most === Infinity ? `at least ${fewest}` : `${fewest} to ${most}`;
  throw new CressetError(
    "shape",
    `${op}: the tensor must have ${wanted} dimensions, but has shape [${shape.join(", ")}]`,
  );
}

function fans(op: string, tensor: Tensor): { fan_in: number; fan_out: number } {
  const [outputs, inputs] = checkedShape(op, tensor, 2, Infinity);
  return { fan_in: tensor.numel() / outputs, fan_out: tensor.numel() / inputs };
}

function xavierDeviation(op: string, tensor: Tensor, gain: number): number {
  const { fan_in, fan_out } = fans(op, tensor);
  return gain * Math.sqrt(2 / (fan_in + fan_out));
}

function kaimingDeviation(op: string, tensor: Tensor, { a, mode, nonlinearity }: Bound<typeof KAIMING>): number {
  return calculateGain(nonlinearity, a) / Math.sqrt(fans(op, tensor)[mode]);
}

function uniformWithDeviation(tensor: Tensor, deviation: number, generator: Generator | null): Tensor {
  const bound = Math.sqrt(3) * deviation;
  return tensor.uniform_(-bound, bound, { generator });
}
