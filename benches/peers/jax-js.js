// The workloads in jax-js.

import { blockUntilReady, defaultDevice, init as start, jit, nn, numpy as np, valueAndGrad } from "@jax-js/jax";

// How a result is read decides where it is computed: dataSync() on the page's thread, data() on a pool of
// navigator.hardwareConcurrency workers (the race sets that). Neither always wins, so both are raced.
let read;

export async function init({ variant }) {
  await start("wasm");
  defaultDevice("wasm");
  read = variant === "sync" ? (y) => y.dataSync() : (y) => y.data();
  return "wasm device, jit but for one-element adds, with Adam and an im2col convolution written inside the jit";
}

const tensor = ({ data, shape }) =>
  np.array(data, { shape, dtype: data instanceof Int32Array ? np.int32 : np.float32 });
const refs = (arrays) => arrays.map((a) => a.ref);

/** `f`, on the transposes of those arguments that the workload marks. */
const oriented =
  (f, inputs) =>
  (...args) =>
    f(...args.map((arg, at) => (inputs[at].transposed ? arg.transpose() : arg)));

const op = (f) => (inputs) => {
  const args = inputs.map(tensor);
  const compiled = jit(oriented(f, inputs));
  return { run: () => read(compiled(...refs(args))) };
};

const PADDING = [0, 0, 1, 1].map((width) => [width, width]);

// lax.conv gets a scalar kernel on wasm; im2col reaches the fast matmul.
function conv(x, w) {
  const [n, c, height, width] = x.shape;
  const padded = np.pad(x, PADDING).transpose([1, 0, 2, 3]);
  const shifts = [0, 1, 2].flatMap((i) =>
    [0, 1, 2].map((j) => padded.ref.slice([], [], [i, i + height], [j, j + width])),
  );
  padded.dispose();
  const columns = np.stack(shifts, 1).reshape([c * 9, -1]);
  return np
    .matmul(w.reshape([-1, c * 9]), columns)
    .reshape([-1, n, height, width])
    .transpose([1, 0, 2, 3]);
}

const linear = (x, w, b) => np.matmul(x, w.transpose()).add(b);

function block(x, w, b) {
  const y = nn.relu(conv(x, w).add(b.reshape([-1, 1, 1])));
  const [n, c, height, width] = y.shape;
  return y.reshape([n, c, height / 2, 2, width / 2, 2]).max([3, 5]);
}

const train =
  (net) =>
  (inputs, { lr, variant }) => {
    const [x, labels, ...initial] = inputs.map(tensor);
    const lossOf = (params, x, labels) =>
      nn
        .logSoftmax(net(x, ...params), -1)
        .mul(nn.oneHot(labels, 10))
        .sum()
        .mul(-1 / inputs[0].shape[0]);
    const update = jit(({ params, m, v }, x, labels, correction1, correction2) => {
      const [loss, grads] = valueAndGrad(lossOf)(refs(params), x, labels);
      m = m.map((mi, i) => mi.mul(0.9).add(grads[i].ref.mul(0.1)));
      v = v.map((vi, i) => vi.mul(0.999).add(np.square(grads[i]).mul(0.001)));
      params = params.map((p, i) =>
        p.sub(m[i].ref.mul(correction1.ref).div(np.sqrt(v[i].ref.mul(correction2.ref)).add(1e-8))),
      );
      correction1.dispose();
      correction2.dispose();
      return [loss, { params, m, v }];
    });
    const zeros = () => initial.map(({ shape, size }) => tensor({ shape, data: new Float32Array(size) }));
    let state = { params: initial, m: zeros(), v: zeros() };
    let t = 0;
    const run = async () => {
      t++;
      let loss;
      [loss, state] = update(state, x.ref, labels.ref, lr / (1 - 0.9 ** t), 1 / (1 - 0.999 ** t));
      const value = await read(loss);
      if (variant !== "sync") await blockUntilReady(state); // the loss is ready before the update is
      return value;
    };
    return { run, biases: () => Promise.all(state.params.filter((p) => p.ndim === 1).map((p) => read(p.ref))) };
  };

export const kinds = {
  add(inputs, { chain = 1 }) {
    const [a, b] = inputs.map(tensor);
    const add = a.size === 1 ? np.add : jit(oriented(np.add, inputs));
    const run = () => {
      let y = a.ref;
      for (let i = 0; i < chain; i++) y = add(y, b.ref);
      return read(y);
    };
    return { run };
  },
  matmul: op((a, b) => np.matmul(a, b)),
  softmax: op((x) => nn.softmax(x, -1)),
  conv: op(conv),
  mlp: train((x, w1, b1, w2, b2) => linear(nn.relu(linear(x, w1, b1)), w2, b2)),
  cnn: train((x, w1, b1, w2, b2, w3, b3) => linear(block(block(x, w1, b1), w2, b2).reshape([-1, 1568]), w3, b3)),
  async model(inputs, { lr, files }) {
    if (lr) return "an ONNX model's weights cannot be trained";
    const { ONNXModel } = await import("@jax-js/onnx");
    const model = new ONNXModel(await (await fetch(`/${files}.onnx`)).bytes());
    const names = model.model.graph.input.map(({ name }) => name);
    return op((...args) => Object.values(model.run(Object.fromEntries(names.map((name, at) => [name, args[at]]))))[0])(
      inputs,
    );
  },
};
