// The workloads in TensorFlow.js, in its own layouts: channels last, and weights transposed.

import * as tf from "@tensorflow/tfjs-core";
import "@tensorflow/tfjs-core/dist/register_all_gradients";
import { getThreadsCount, setThreadsCount, setWasmPaths } from "@tensorflow/tfjs-backend-wasm";

export async function init({ threads }) {
  tf.enableProdMode();
  setWasmPaths("/benches/peers/node_modules/@tensorflow/tfjs-backend-wasm/dist/");
  if (threads === 1) tf.env().set("WASM_HAS_MULTITHREAD_SUPPORT", false);
  setThreadsCount(threads);
  // The backend silently caps its threads at half the logical cores.
  Object.defineProperty(navigator, "hardwareConcurrency", { value: 2 * threads });
  if (!(await tf.setBackend("wasm"))) throw new Error("the wasm backend did not start");
  if (!tf.env().get("WASM_HAS_SIMD_SUPPORT")) throw new Error("no SIMD");
  if (getThreadsCount() !== threads) throw new Error(`got ${getThreadsCount()} threads, not ${threads}`);
  return `${tf.version_core}, wasm with SIMD, production mode, channels last`;
}

const tensor = ({ data, shape }) => tf.tensor(data, shape);
const nhwc = (x) => tf.transpose(x, [0, 2, 3, 1]);
const hwio = (w) => tf.transpose(w, [2, 3, 1, 0]);
const same = (t) => t;

function take(t) {
  const data = t.dataSync();
  t.dispose();
  return data;
}

// There are no views, and matMul's flags leave its fast kernel. So a transposed first operand is copied in each call,
// and a second, which stands for a weight, once.
const op = (f) => (inputs) => {
  const [x, ...rest] = inputs.map((input, at) =>
    input.transposed && at > 0 ? tf.transpose(tensor(input)) : tensor(input),
  );
  const call = inputs[0].transposed ? () => tf.tidy(() => f(tf.transpose(x), ...rest)) : () => f(x, ...rest);
  return { run: () => take(call()) };
};

const stock = { matMul: tf.matMul, conv: (x, w) => tf.conv2d(x, w, 1, "same") };

// The stock matmul gradient sets transpose flags, which leave the fast kernel; the stock conv gradient
// needs a kernel that the wasm backend lacks. These express both with the forward kernels.
const withGradient = (forward, backward) =>
  tf.customGrad((x, w, save) => {
    save([x, w]);
    return { value: forward(x, w), gradFunc: (dy, saved) => backward(dy, ...saved) };
  });
const inputGradient = (x, compute) => (x.isBatch ? tf.zerosLike(x) : compute());
const patched = {
  matMul: (x, w) =>
    withGradient(tf.matMul, (dy, sx, sw) => [
      inputGradient(x, () => tf.matMul(dy, tf.transpose(sw))),
      tf.matMul(tf.transpose(sx), dy),
    ])(x, w),
  conv: (x, w) =>
    withGradient(stock.conv, (dy, sx, sw) => [
      inputGradient(x, () => stock.conv(dy, tf.transpose(tf.reverse(sw, [0, 1]), [0, 1, 3, 2]))),
      tf.transpose(tf.conv2d(tf.transpose(sx, [3, 1, 2, 0]), tf.transpose(dy, [1, 2, 0, 3]), 1, 1), [1, 2, 0, 3]),
    ])(x, w),
};

const train =
  (layouts, net) =>
  (inputs, { lr, variant }) => {
    const [x, labels, ...initial] = inputs.map((input, i) => layouts[i](tensor(input)));
    x.isBatch = true; // needs no gradient
    const params = initial.map((p) => tf.variable(p));
    const opt = tf.train.adam(lr, 0.9, 0.999, 1e-8);
    const ops = variant === "patched" ? patched : stock;
    const loss = () => tf.losses.softmaxCrossEntropy(tf.oneHot(labels, 10), net(ops, x, ...params));
    return {
      run: () => take(opt.minimize(loss, true, params)),
      biases: () => params.filter((p) => p.rank === 1).map((p) => p.dataSync()),
    };
  };

const transposed = (w) => tf.transpose(w);
const afterNhwcFlatten = (w) => tf.reshape(hwio(tf.reshape(w, [10, 32, 7, 7])), [1568, 10]);

export const kinds = {
  add: (inputs, { chain = 1 }) =>
    op((a, b) => {
      let y = tf.add(a, b);
      for (let i = 1; i < chain; i++) {
        const next = tf.add(y, b);
        y.dispose();
        y = next;
      }
      return y;
    })(inputs),
  matmul: op(tf.matMul),
  softmax: op((x) => tf.softmax(x)),
  conv(inputs) {
    const x = nhwc(tensor(inputs[0]));
    const w = hwio(tensor(inputs[1]));
    return {
      run: () => take(stock.conv(x, w)),
      toTorchLayout: (data) => take(tf.transpose(tf.tensor(data, x.shape), [0, 3, 1, 2])),
    };
  },
  mlp: train([same, same, transposed, same, transposed, same], ({ matMul }, x, w1, b1, w2, b2) =>
    tf.add(matMul(tf.relu(tf.add(matMul(x, w1), b1)), w2), b2),
  ),
  cnn: train(
    [nhwc, same, hwio, same, hwio, same, afterNhwcFlatten, same],
    ({ conv, matMul }, x, w1, b1, w2, b2, w3, b3) => {
      const block = (x, w, b) => tf.maxPool(tf.relu(tf.add(conv(x, w), b)), 2, 2, "valid");
      return tf.add(matMul(tf.reshape(block(block(x, w1, b1), w2, b2), [-1, 1568]), w3), b3);
    },
  ),
  model: () => "it loads neither ONNX nor .pt2",
};
