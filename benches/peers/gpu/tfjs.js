// The GPU page's workloads in TensorFlow.js, in its own layouts: channels last, and weights transposed beforehand.

import * as tf from "@tensorflow/tfjs-core";
import "@tensorflow/tfjs-backend-webgpu";

tf.enableProdMode();
if (!(await tf.setBackend("webgpu"))) throw new Error("its WebGPU backend did not start");

const OPS = {
  matmul: (x, weight) => tf.matMul(x, weight),
  softmax: (x) => tf.softmax(x),
  // It has no fused attention.
  attention: (q, k, v) => tf.matMul(tf.softmax(tf.matMul(tf.mul(q, q.shape[3] ** -0.5), k, false, true)), v),
  conv: (x, weight) => tf.conv2d(x, weight, 1, "same"),
};

/** The order of each input's dimensions. The result has that of the first. */
const ORDERS = {
  attention: Array(3).fill([0, 2, 1, 3]),
  conv: [
    [0, 2, 3, 1],
    [2, 3, 1, 0],
  ],
};

async function take(tensor) {
  const data = await tensor.data();
  tensor.dispose();
  return data;
}

export function prepare(kind, inputs) {
  const orders = inputs.map(
    ({ shape, transposed }, at) => ORDERS[kind]?.[at] ?? (transposed ? [1, 0] : [...shape.keys()]),
  );
  const arranged = (data, shape, order) => tf.tidy(() => tf.transpose(tf.tensor(data, shape), order));
  const [first, ...rest] = inputs.map(({ data, shape }, at) => arranged(data, shape, orders[at]));
  const back = orders[0].map((_, dim) => orders[0].indexOf(dim));
  return {
    run(count) {
      let y = first;
      for (let done = 0; done < count; done++) {
        const last = y;
        y = tf.tidy(() => OPS[kind](last, ...rest));
        if (done > 0) last.dispose();
      }
      return take(y);
    },
    toTorchLayout: (data) => take(arranged(data, first.shape, back)),
    dispose: () => tf.dispose([first, ...rest]),
  };
}
