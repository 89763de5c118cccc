// The workloads in cresset's JavaScript API.

import * as torch from "cresset";

/** @import { Adapter, Job, Task } from "./measure.js" */
/** @import { Input } from "./workload.js" */
/** @typedef {(...tensors: torch.Tensor[]) => torch.Tensor} Op */

const F = torch.nn.functional;

/** @param {Job} job */
export async function init({ threads, kind }) {
  await torch.init(kind === "queue" ? { threads } : { threads, gpu: false });
  const { name, software } = torch.gpu.info();
  return kind === "queue" ? `${name}${software ? " (software)" : ""}` : "wasm, eager";
}

/**
 * @param {Input[]} inputs
 * @param {torch.Device} device
 */
function tensors(inputs, device = "cpu") {
  const made = inputs.map(({ data, shape, ints, transposed }) => {
    const tensor = torch.tensor(data, { dtype: ints ? "int64" : "float32", device }).view(shape);
    return (transposed ? tensor.t() : tensor).detach();
  });
  return /** @type {[torch.Tensor, torch.Tensor, ...torch.Tensor[]]} */ (made);
}

/** @param {torch.Tensor} tensor */
const read = (tensor) => /** @type {Promise<Float32Array>} */ (tensor.toTypedArray());

/** @param {torch.Tensor} tensor */
async function take(tensor) {
  const data = await read(tensor);
  tensor.dispose();
  return data;
}

/** @type {(op: Op) => (inputs: Input[]) => Task} */
const single = (op) => (inputs) => {
  const args = tensors(inputs);
  return { run: () => take(op(...args)) };
};

/**
 * Applies `op` `count` times, each to the last one's result and the second operand.
 * @param {(y: torch.Tensor, b: torch.Tensor) => torch.Tensor} op
 * @param {ReturnType<typeof tensors>} operands
 */
function chained(op, [a, b], count = 1) {
  let y = op(a, b);
  for (let done = 1; done < count; done++) {
    const next = op(y, b);
    y.dispose();
    y = next;
  }
  return y;
}

/** @type {(params: Iterable<torch.Tensor>, job: Job, lossOf: () => torch.Tensor) => Task["run"]} */
function trainingStep(params, { lr }, lossOf) {
  const optimizer = new torch.optim.Adam(params, { lr });
  const step = () => {
    optimizer.zeroGrad();
    const loss = lossOf();
    loss.backward();
    optimizer.step();
    return loss;
  };
  return () => take(torch.scope(step));
}

/** @type {(net: Op) => (inputs: Input[], job: Job) => Task} */
const classifier = (net) => (inputs, job) => {
  const [x, labels, ...params] = tensors(inputs);
  for (const param of params) param.requiresGrad_();
  return {
    run: trainingStep(params, job, () => F.crossEntropy(net(x, ...params), labels)),
    biases: () => Promise.all(params.filter((param) => param.dim() === 1).map(read)),
  };
};

/** @type {Op} */
const block = (x, w, b) => F.maxPool2d(F.conv2d(x, w, b, { padding: 1 }).relu(), 2);

/** @type {Adapter["kinds"]} */
export const kinds = {
  add(inputs, { chain }) {
    const operands = tensors(inputs);
    return { run: () => take(chained((y, b) => y.add(b), operands, chain)) };
  },
  matmul: single((a, b) => a.matmul(b)),
  softmax: single((x) => x.softmax(-1)),
  sum: single((x) => x.sum(-1)),
  conv: single((x, w) => F.conv2d(x, w, null, { padding: 1 })),
  mlp: classifier((x, w1, b1, w2, b2) => F.linear(F.linear(x, w1, b1).relu(), w2, b2)),
  cnn: classifier((x, w1, b1, w2, b2, w3, b3) => F.linear(block(block(x, w1, b1), w2, b2).flatten(1), w3, b3)),
  async model(inputs, job) {
    const model = (await torch.export.load(new URL(`../../${String(job.files)}.pt2`, import.meta.url))).module();
    const args = tensors(inputs);
    const forward = () => model.forward(...args);
    const infer = () => take(torch.scope(() => torch.noGrad(forward)));
    return { run: job.lr ? trainingStep(model.parameters(), job, forward) : infer };
  },
  queue(inputs, { chain, hardwareOnly }) {
    if (hardwareOnly && torch.gpu.info().software) return "too large for a software GPU";
    const operands = tensors(inputs, "gpu");
    let [result] = operands;
    return {
      ask() {
        result = chained((y, b) => y.matmul(b), operands, chain);
      },
      run: () => take(result),
    };
  },
};
