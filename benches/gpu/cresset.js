// The page's workloads in cresset.

import * as torch from "cresset";

/** @import { Input } from "../web/workload.js" */
/** @import { Kind, Task } from "./page.js" */

const F = torch.nn.functional;

/** @type {Record<Kind, (...tensors: torch.Tensor[]) => torch.Tensor>} */
const OPS = {
  matmul: (x, weight) => x.matmul(weight),
  softmax: (x) => x.softmax(-1),
  attention: (q, k, v) =>
    F.scaledDotProductAttention(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2)).transpose(1, 2),
  conv: (x, weight) => F.conv2d(x, weight, null, { padding: 1 }),
};

/**
 * @param {Kind} kind
 * @param {Input[]} inputs
 * @param {torch.Device} device
 * @returns {Task}
 */
export function prepare(kind, inputs, device = "gpu") {
  const tensors = inputs.map(({ data, shape, transposed }) =>
    torch.scope(() => {
      const tensor = torch.tensor(data, { device }).view(shape);
      return transposed ? tensor.t() : tensor;
    }),
  );
  const [first, ...rest] = /** @type {[torch.Tensor, ...torch.Tensor[]]} */ (tensors);
  return {
    async run(count) {
      let y = first;
      for (let done = 0; done < count; done++) {
        const last = y;
        y = torch.scope(() => OPS[kind](last, ...rest));
        if (done > 0) last.dispose();
      }
      const result = /** @type {Float32Array} */ (await y.toTypedArray());
      y.dispose();
      return result;
    },
    dispose() {
      for (const tensor of tensors) tensor.dispose();
      torch.gpu.emptyCache();
    },
  };
}
