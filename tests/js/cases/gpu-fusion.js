// Fusion, by count. Nothing here is disposed, so every intermediate result is held, as in a user's loop.

import * as torch from "cresset";
import { Gpt2 } from "../../../examples/generate/gpt2.js";
import { equal, fails, holds, ok, testOnGpu } from "../harness.js";

const F = torch.nn.functional;

/** @param {() => torch.Tensor} work */
async function dispatches(work) {
  await torch.gpu.synchronize();
  const before = torch.gpu.stats().dispatches;
  await work().toTypedArray();
  return torch.gpu.stats().dispatches - before;
}

/**
 * After a warm-up, `count` steps make no pipeline and no buffer.
 * @param {() => torch.Tensor} step
 * @param {number} count
 */
async function settles(step, count) {
  const made = () => [torch.gpu.stats().pipelines, torch.memoryStats("gpu").driverAllocations];
  /** @param {number} times */
  const repeat = async (times) => {
    for (let done = 0; done < times; done++) await torch.scope(() => step().toTypedArray());
    return made();
  };
  equal(await repeat(3), await repeat(count));
}

testOnGpu("a chain of 20 pointwise ops is one dispatch, with the bits of 20", async (on) => {
  torch.manualSeed(0);
  const [x, row] = [torch.randn([7, 33], on), torch.randn([33], on)];
  const chain = () => {
    let y = x;
    for (let round = 0; round < 4; round++) y = y.mul(y).add(row).half().tanh().float();
    return y;
  };
  equal(await dispatches(chain), 1);
  const fused = await chain().toTypedArray();
  torch.gpu.setFusion(false);
  try {
    equal(await dispatches(chain), 20);
    equal(await chain().toTypedArray(), fused);
  } finally {
    torch.gpu.setFusion(true);
  }
  await fails("value", /setFusion/, () => {
    torch.gpu.setFusion(/** @type {never} */ ("no"));
  });
});

testOnGpu("a result that is not computed yet is of its inputs as they were", async (on) => {
  const x = torch.tensor([1, 2, 3], on);
  const doubled = x.mul(2);
  const more = doubled.add(x);
  x.narrow(0, 1, 2).zero_();
  doubled.neg_();
  await holds(torch.stack([more, doubled, x]), [
    [3, 6, 9],
    [-2, -4, -6],
    [1, 0, 0],
  ]);
});

testOnGpu("a training step of an MLP with Adam is at most 20 dispatches, and settles", async (on) => {
  torch.manualSeed(0);
  const { Linear, ReLU, Sequential } = torch.nn;
  const model = new Sequential(new Linear(784, 256), new ReLU(), new Linear(256, 10)).to(on.device);
  const optimizer = new torch.optim.Adam(model.parameters());
  const [x, labels] = [torch.randn([4, 784], on), torch.arange(4, on)];
  const step = () => {
    optimizer.zeroGrad();
    const loss = F.crossEntropy(model.forward(x), labels);
    loss.backward();
    optimizer.step();
    return loss;
  };
  await dispatches(step);
  const count = await dispatches(step);
  ok(count <= 20, `${count} dispatches`);
  await settles(step, 100);
});

testOnGpu("a decode step of six GPT-2 blocks is at most 80 dispatches, and settles as its cache fills", async (on) => {
  torch.manualSeed(0);
  const [width, layers] = [32, 6];
  /** @type {Record<string, torch.Tensor>} */
  const weights = { "wte.weight": torch.randn([50, width], on), "wpe.weight": torch.randn([128, width], on) };
  /** @type {(name: string, shape: number[]) => void} */
  const addLayer = (name, shape) => {
    weights[`${name}.weight`] = torch.randn(shape, on).div_(width);
    weights[`${name}.bias`] = torch.randn(shape.slice(-1), on);
  };
  addLayer("ln_f", [width]);
  for (let at = 0; at < layers; at++) {
    for (const norm of ["ln_1", "ln_2"]) addLayer(`h.${at}.${norm}`, [width]);
    addLayer(`h.${at}.attn.c_attn`, [width, 3 * width]);
    addLayer(`h.${at}.attn.c_proj`, [width, width]);
    addLayer(`h.${at}.mlp.c_fc`, [width, 4 * width]);
    addLayer(`h.${at}.mlp.c_proj`, [4 * width, width]);
  }
  const config = { n_layer: layers, n_head: 2, n_positions: 128, layer_norm_epsilon: 1e-5, eos_token_id: 0 };
  const model = new Gpt2(config, weights, 128);
  await dispatches(() => model.read([1, 2, 3]));
  const step = () => model.read([4]).argmax();
  const count = await dispatches(step);
  ok(count <= 80, `${count} dispatches`);
  await settles(step, 100);
});
