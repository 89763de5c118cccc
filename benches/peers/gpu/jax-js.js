// The GPU page's workloads in jax-js, each op under `jit`.

import { defaultDevice, init, jit, lax, nn, numpy as np } from "@jax-js/jax";

if (!(await init("webgpu")).includes("webgpu")) throw new Error("its WebGPU device did not start");
defaultDevice("webgpu");

const OPS = {
  matmul: (x, weight) => np.matmul(x, weight),
  softmax: (x) => nn.softmax(x, -1),
  attention: (q, k, v) => nn.dotProductAttention(q, k, v),
  conv: (x, weight) => lax.conv(x, weight, [1, 1], "SAME"),
};

export function prepare(kind, inputs) {
  const [first, ...rest] = inputs.map(({ data, shape }) => np.array(data, { shape }));
  const op = jit((...args) => OPS[kind](...args.map((arg, at) => (inputs[at].transposed ? arg.transpose() : arg))));
  return {
    run(count) {
      let y = first.ref;
      for (let done = 0; done < count; done++) y = op(y, ...rest.map((array) => array.ref));
      return y.data();
    },
    dispose() {
      for (const owner of [op, first, ...rest]) owner.dispose();
    },
  };
}
