// `torch.quantization`. `tests/export/quantized.py` writes the samples.

import * as torch from "cresset";
import { equal, fails, holds, ok, test, testOnGpu } from "../harness.js";

const { nn } = torch;
const F = nn.functional;
const { dequantize, quantize, quantize_ } = torch.quantization;

/** @param {string} name */
const urlOf = (name) => new URL(`../../export/quantized/${name}`, import.meta.url).href;

/** @type {(actual: torch.Tensor | null, expected: torch.Tensor | null, share: number) => Promise<void>} */
async function isWithin(actual, expected, share) {
  ok(actual && expected);
  equal(actual.shape, expected.shape);
  const distance = await actual.sub(expected).norm().div(expected.norm()).item();
  ok(distance < share, `they are ${distance} apart`);
}

for (const [scheme, error] of /** @type {const} */ ([
  ["int8", 0.006],
  ["int4", 0.07],
])) {
  test(`${scheme} weights multiply, look up and pass gradients as their floats do`, async (on) => {
    torch.manualSeed(0);
    const weight = torch.randn([41, 70], on);
    const packed = quantize(weight, scheme);
    const [floats, bias] = [dequantize(packed), torch.randn([41], on)];
    await isWithin(floats, weight, error);
    for (const rows of [1, 3, 20]) {
      const x = torch.randn([rows, 70], { ...on, requiresGrad: true });
      const y = F.linear(x, packed, bias);
      await isWithin(y, F.linear(x, floats, bias), 1e-4);
      y.backward(y.detach());
      await isWithin(x.grad, y.mm(floats), 1e-4);
    }
    await holds(F.embedding(torch.tensor(40n, on), packed), await floats.get(40).tolist());
    await fails("shape", /^linear: .*\[41, 70\] to \[69\]/, () => F.linear(torch.ones([69], on), packed));
  });

  test(`a module with ${scheme} weights saves, loads, moves and trains the rest`, async (on) => {
    torch.manualSeed(0);
    const make = () => {
      const [embed, head] = [new nn.Embedding(9, 32), new nn.Linear(32, 9)];
      head.weight = embed.weight;
      return new nn.Sequential(embed, new nn.TransformerEncoderLayer(32, 2, 40, 0), head).to(on.device);
    };
    const [model, other, ids] = [make(), make(), torch.arange(9, on)];
    const plain = model.forward(ids);
    plain.sum().backward();
    const names = torch.scope(() => quantize_(model, scheme));
    equal(names, ["0.weight", "1.self_attn.out_proj.weight", "1.linear1.weight", "1.linear2.weight"]);
    const state = model.stateDict();
    equal([state["2.weight"]?.dtype, state["1.linear1.weight"]?.dtype], ["int8", scheme === "int8" ? "int8" : "uint8"]);
    const output = model.forward(ids);
    await isWithin(output, plain, 2 * error);

    quantize_(other, scheme);
    other.loadStateDict(await torch.load(await torch.save(state)));
    await isWithin((await other.cpu()).forward(torch.arange(9)), await output.cpu(), 1e-4);
    output.square().mean().backward();
    new torch.optim.SGD(model.parameters(), { lr: 1e-4 }).step();
    ok((await model.forward(ids).norm().item()) < (await output.norm().item()));
  });

  test(`an exported program takes ${scheme} weights where its graph allows`, async (on) => {
    for (const name of ["uses.pt2", "uses-core.pt2"]) {
      const [model, ids] = [(await torch.export.load(urlOf(name), on)).module(), torch.tensor([1n, 6n, 0n], on)];
      const plain = model.forward(ids);
      equal(quantize_(new nn.Sequential(model), scheme), ["0.gpt2", "0.right", "0.embed.weight", "0.linear.weight"]);
      await isWithin(model.forward(ids), plain, 3 * error);
    }
  });

  test(`saved ${scheme} weights keep their meaning`, async (on) => {
    /** @type {Record<string, torch.Tensor>} */
    const { [scheme]: packed, [`${scheme}.floats`]: floats } = await torch.load(urlOf("version-1.safetensors"), on);
    ok(packed && floats);
    await holds(dequantize(packed), await floats.tolist());
    await isWithin(F.linear(floats, packed), F.linear(floats, floats), 1e-4);
  });
}

test("quantising names what is wrong", async (on) => {
  const weight = torch.ones([2, 2], on);
  // @ts-expect-error There is no such scheme.
  await fails("value", /^quantize: .*"int8", "int4"/, () => quantize(weight, "int2"));
  // @ts-expect-error It is not a module.
  await fails("value", /^quantize_: .*a Module/, () => quantize_(weight, "int8"));
  await fails("value", /^dequantize: float32 of shape \[2, 2\] is not a quantised weight/, () => dequantize(weight));
});

testOnGpu("a quantised matrix-vector product is one dispatch, and keeps no floats", (on) => {
  const [packed, x] = [quantize(torch.ones([512, 512], on), "int4"), torch.tensor(new Float32Array(512), on)];
  const [{ dispatches }, { allocatedBytes }] = [torch.gpu.stats(), torch.memoryStats("gpu")];
  F.linear(x, packed, x);
  equal(torch.gpu.stats().dispatches - dispatches, 1);
  ok(torch.memoryStats("gpu").allocatedBytes - allocatedBytes < packed.numel());
});
