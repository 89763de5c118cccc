// How arguments reach an op, and the errors for those that cannot.

import * as torch from "cresset";
import { equal, fails, holds, ok, test } from "../harness.js";

test("arguments go by position or by keyword, and lists loose or in an array", async (on) => {
  const x = torch.ones(2, 3, on);
  for (const sum of [
    x.sum(1, true),
    x.sum([1], { keepdim: true }),
    torch.sum(x, { dim: -1, keepdim: true, dtype: undefined }),
  ]) {
    await holds(sum, [[3], [3]]);
  }
  equal(
    [x.view(3, 2).shape, x.view([3n, 2]).shape],
    [
      [3, 2],
      [3, 2],
    ],
  );
});

test("a wrong shape, dtype or device names the op and the values, and the runtime works on", async (on) => {
  const x = torch.ones([64, 128], on);
  await fails("shape", /^matmul: .*\[64, 128\].*\[10, 128\]/, () => x.matmul(torch.ones([10, 128], on)));
  await fails("shape", /^add_: .*\[3\]/, () => x.add_(torch.ones([3], on)));
  await fails("dtype", /^matmul: .*float32.*int64/, () => x.matmul(torch.ones([128], { dtype: "int64", ...on })));
  await fails("index", /^logSoftmax: .*5/, () => x.logSoftmax(5));
  // @ts-expect-error: not a dtype
  await fails("dtype", /^zeros: .*"float"/, () => torch.zeros([1], { dtype: "float" }));
  // @ts-expect-error: not a device
  await fails("device", /^zeros: .*"cuda"/, () => torch.zeros([1], { device: "cuda" }));
  equal(await x.sum().item(), 64 * 128);
});

test("an argument of the wrong type is named, with the op", async (on) => {
  const x = torch.ones([2], on);
  /** @type {[unknown, RegExp][]} */
  const wrong = [
    ["2", /other must be .*not "2"/],
    [null, /not null/],
    [undefined, /other is missing/],
    [[1, 2], /not \[1, 2\]/],
    [[x, 1], /item 1 is 1/],
    [[[1]], /holds nulls or lists/],
    [[[[1]]], /nested array/],
    [() => 1, /a function/],
    [Symbol("s"), /Symbol\(s\)/],
    [x.sum().item(), /a promise/],
    [Float32Array.of(1), /Float32Array/],
    [2n ** 63n, /9223372036854775808/],
    [torch.slice(1), /a slice/],
    [new torch.Generator(), /a generator/],
    [new Proxy(x, {}), /Tensor/],
  ];
  for (const [other, message] of wrong) {
    await fails("value", new RegExp(`^add: .*${message.source}`), () => x.add(/** @type {number} */ (other)));
  }
  await fails("value", /^transpose: .*0\.5/, () => x.transpose(0.5, 0));
  // @ts-expect-error: too many
  await fails("value", /^exp: .*at most/, () => torch.exp(x, 1, 2));
  // @ts-expect-error: too few arguments
  await fails("value", /^exp: .*input is missing/, () => torch.exp());
});

test("an unknown keyword names the nearest known one", async (on) => {
  const x = torch.ones([2], on);
  // @ts-expect-error: misspelt
  await fails("value", /^sum: .*keepDims.*nearest is keepdim/, () => x.sum(0, { keepDims: true }));
  await fails("value", /^zeros: .*requires_grad.*nearest is requiresGrad/, () =>
    // @ts-expect-error: snake_case
    torch.zeros([1], { requires_grad: true }),
  );
  // @ts-expect-error: snake_case
  await fails("value", /^tensor: .*nearest is requiresGrad/, () => torch.tensor(1, { requires_grad: true }));
  // @ts-expect-error: another op's
  await fails("value", /^exp: .*dim/, () => x.exp({ dim: 0 }));
  // @ts-expect-error: a boolean is wanted
  await fails("value", /^zeros: requiresGrad must be a boolean/, () => torch.zeros([1], { requiresGrad: 1 }));
});

test(
  "init checks its options, and is safe to call again",
  async () => {
    const x = torch.tensor(3);
    await fails("value", /^init: threads .*0/, () => torch.init({ threads: 0 }));
    // @ts-expect-error: misspelt
    await fails("value", /nearest is threads/, () => torch.init({ thread: 1 }));
    await torch.init({ threads: 4, gpu: false });
    equal(await x.item(), 3);
  },
  { only: "cpu" },
);

test("a list may be longer than the scratch area", async (on) => {
  const parts = Array.from({ length: 1500 }, () => torch.ones([1], on));
  equal(await torch.cat(parts).sum().item(), 1500);
});

test("a getter may call ops, and grow the memory, while its call is being written", async (on) => {
  const options = {
    get alpha() {
      torch.empty([torch.memoryStats().reservedBytes + (16 << 20)], { dtype: "uint8" }).dispose();
      return torch.tensor(1).add(2).itemSync();
    },
  };
  await holds(torch.tensor([1], on).add(torch.tensor([10], on), options), [31]);
});

test("names are PyTorch's in camelCase, and there is no out", async (on) => {
  const methods = Object.getOwnPropertyNames(Object.getPrototypeOf(torch.Tensor.prototype));
  const spaces = [torch, torch.nn, torch.nn.functional, torch.linalg, torch.autograd];
  const names = [...methods, ...spaces.flatMap((space) => Object.keys(space))];
  ok(["logSoftmax", "maxPool2d", "maskedFill_", "atleast1d"].every((name) => names.includes(name)));
  equal(
    names.filter((name) => /_./.test(name)),
    [],
  );
  const [x, w] = [torch.ones([1, 1, 2, 2], on), torch.ones([1, 1, 3, 3], on)];
  await holds(torch.nn.functional.conv2d(x, w, null, 2, { padding: 1 }), [[[[4]]]]);
  await fails("value", /^hardtanh: minVal 2 .* maxVal 1/, () => torch.nn.functional.hardtanh(x, 2, 1));
  // @ts-expect-error: not offered
  await fails("value", /^add: there is no keyword out/, () => torch.add(x, x, { out: x }));
});

test("a list may hold nulls or two lists where PyTorch's does, and an absent result is null", async (on) => {
  const F = torch.nn.functional;
  const x = torch.tensor([1, 2, 3, 4], on).view(1, 2, 2);
  await holds(F.adaptiveAvgPool2d(x, [null, 1]), [[[1.5], [3.5]]]);
  await holds(torch.tensordot(x.view(2, 2), x.view(2, 2), [[0], [0]]), [
    [10, 14],
    [14, 20],
  ]);
  // @ts-expect-error: not for every list
  await fails("value", /^view: .*nulls/, () => x.view([null, 4]));

  const [packed, out] = [torch.ones([6, 2], on), torch.ones([2, 2], on)];
  const options = { needWeights: false };
  const both = F.multiHeadAttentionForward(x, x, x, 2, 1, packed, null, null, null, false, 0, out, null, options);
  equal([both.length, both[1], both.attnOutputWeights], [2, null, null]);
});

test("a pool's dilation may reach further than 32 bits count", async (on) => {
  const x = torch.arange(8, on).float().view(1, 2, 4);
  await holds(torch.nn.functional.maxPool2d(x, 1, { dilation: 2 ** 30 }), [
    [
      [0, 1, 2, 3],
      [4, 5, 6, 7],
    ],
  ]);
});
