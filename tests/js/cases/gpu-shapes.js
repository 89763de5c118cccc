// What WebGPU makes awkward: sizes that fit no tile, shared words and buffers, and tensors past its default limits.

import * as torch from "cresset";
import { fails, holds, testOnGpu } from "../harness.js";

const F = torch.nn.functional;

/**
 * @param {torch.Tensor} tensor
 * @param {number} value
 */
const isAll = (tensor, value) => holds(torch.stack([tensor.amin(), tensor.amax()]), [value, value]);

/** @param {number} count */
const upTo = (count) => Array.from({ length: count }, (_, i) => i);

/** The sizes on both sides of each power of 2 up to `2^most`. @param {number} most */
const aroundPowers = (most) => upTo(most).flatMap((power) => [-1, 0, 1].map((step) => 2 ** (power + 1) + step));

testOnGpu("a sum of any width counts each element once", async (on) => {
  const widths = [...upTo(70), ...aroundPowers(16)];
  const ones = torch.ones([2 ** 16 + 1, 2], on);
  await holds(torch.stack(widths.map((width) => ones.flatten().narrow(0, 0, width).sum())), widths);
  await holds(torch.stack(widths.map((width) => ones.narrow(0, 0, width).sum(0).get(1))), widths);
});

testOnGpu("a product of any depth counts each term once, in tiles or not", async (on) => {
  for (const depth of [...upTo(34), 63, 65, 127, 129, 1025]) {
    for (const side of [1, 33, 257]) {
      const left = torch.arange(depth, on).float().expand(side, depth);
      await isAll(left.matmul(torch.ones([depth, side + 32], on)), (depth * Math.max(depth - 1, 0)) / 2);
    }
  }
});

testOnGpu("batched products and pointwise convolutions reach every batch and channel", async (on) => {
  const marks = torch.arange(1, 7, on).float().view(2, 3, 1, 1);
  await isAll(
    marks
      .expand(2, 3, 130, 70)
      .matmul(torch.ones([2, 3, 70, 33], on))
      .div(marks),
    70,
  );
  for (const channels of [3, 52, 104]) {
    const scales = torch
      .arange(1, 2 * channels + 1, on)
      .float()
      .view(-1, 1, 1);
    const weight = scales.unsqueeze(1).expand(-1, channels, 1, 1);
    await isAll(F.conv2d(torch.ones([2, channels, 17, 15], on), weight).div(scales), channels);
  }
});

testOnGpu("empty tensors pass through every kernel", async (on) => {
  const empty = torch.zeros([2, 0], on);
  const index = empty.long();
  const results = [
    empty.add(torch.ones([2, 1], on)),
    empty.half(),
    empty.cumsum(1),
    empty.softmax(1),
    empty.argsort(1),
  ];
  results.push(torch.ones([2, 3], on).gather(1, index), empty.scatterAdd(1, index, empty), torch.randnLike(empty));
  for (const result of results) await holds(result, [[], []]);
  await holds(torch.stack([empty.sum(1), empty.prod(1), empty.matmul(empty.T).sum(0)]), [
    [0, 0],
    [1, 1],
    [0, 0],
  ]);
  await holds(F.conv1d(torch.ones([0, 2, 3], on), torch.ones([1, 2, 1], on)), []);
});

testOnGpu("an op takes more tensors than a shader has bindings", async (on) => {
  const parts = upTo(100).map((i) => torch.tensor([i], on));
  await holds(torch.cat(parts), upTo(100));
  await holds(torch.stack(parts, 1), [upTo(100)]);
  await holds(
    parts.reduce((total, part) => total.add(part)),
    [4950],
  );
});

testOnGpu("a write to part of a word keeps the rest", async (on) => {
  for (const dtype of /** @type {const} */ (["bool", "uint8", "int8", "int16", "float16", "bfloat16"])) {
    for (const [start, step] of pairsOf([0, 1, 3], [1, 2, 3])) {
      const x = torch.zeros([1031], { dtype, ...on });
      x.get(torch.slice(start, 1029, step)).fill_(1);
      await holds(
        x.int(),
        upTo(1031).map((i) => Number(i >= start && i < 1029 && (i - start) % step === 0)),
      );
    }
  }
});

/**
 * @param {number[]} firsts
 * @param {number[]} seconds
 */
function pairsOf(firsts, seconds) {
  return firsts.flatMap((first) => seconds.map((second) => /** @type {const} */ ([first, second])));
}

testOnGpu("every addition to a repeated index counts", async (on) => {
  const index = torch.arange(6000, on).remainder(3);
  for (const dtype of /** @type {const} */ (["float32", "float16", "int16", "int32", "int64"])) {
    const [table, ones] = [torch.zeros([4], { dtype, ...on }), torch.ones([6000], { dtype, ...on })];
    const sums = [
      table.indexAdd(0, index, ones),
      table.scatterAdd(0, index, ones),
      table.indexPut([index], ones, true),
    ];
    for (const sum of sums) await holds(sum, [2000, 2000, 2000, 0]);
  }
});

testOnGpu("one buffer may be read and written by one op", async (on) => {
  for (const dtype of /** @type {const} */ (["float32", "int16", "int64"])) {
    const x = torch.arange(1000, { dtype, ...on });
    x.get(":500").copy_(x.get("500:"));
    x.add_(x);
    x.get("::2").sub_(x.get("1::2"));
    await holds(
      x,
      upTo(1000).map((i) => (i % 2 ? 1000 + 2 * (i % 500) : -2)),
    );
  }
});

testOnGpu("a write or an upload does not overtake the ops queued before it", async (on) => {
  const results = upTo(100).map((i) => {
    const x = torch.tensor([i], on);
    const result = x.mul(2).add(1);
    if (i % 2) x.fill_(-1);
    else x.copy_(torch.tensor([-1]));
    // The next upload gets this buffer.
    x.dispose();
    return result;
  });
  await holds(
    torch.cat(results),
    upTo(100).map((i) => 2 * i + 1),
  );
});

testOnGpu("every kernel reaches past 65,535 workgroups", async (on) => {
  const count = 65_535 * 256 + 7;
  const x = torch.full([count], 0.1, on);
  await holds(x.mean(), 0.1, 1e-6);
  await holds(x.fill_(1).sum(), count, 1e-6);
  x.set([-1], 2);
  await holds(x.argmax(), count - 1);
  x.dispose();
  await isAll(torch.zeros([70_000, 2], on).softmax(1), 0.5);
  await isAll(torch.ones([70_000, 1, 2], on).bmm(torch.ones([70_000, 2, 1], on)), 2);
  torch.gpu.emptyCache();
});

testOnGpu("a table past the binding limit serves pointwise ops, reductions, embedding and linear", async (on) => {
  const [rows, width] = [33_000, 1024];
  const column = torch.arange(rows, on).float();
  const table = column.unsqueeze(1).add(torch.zeros([width], on));
  await isAll(table.amax(1).sub(column), 0);
  await holds(F.embedding(torch.tensor([32_999n, 0n, 16_500n], on), table).mean(1), [32_999, 0, 16_500]);
  await isAll(F.linear(torch.eye(1, width, on), table).sub(column), 0);
  await fails("unsupported", /^cumsum: .*maxStorageBufferBindingSize of 134217728/, () => table.flatten().cumsum(0));
  await fails("out-of-memory", /^repeat: .*maxBufferSize of 268435456/, () => table.repeat(2, 1));
  table.dispose();
  torch.gpu.emptyCache();
});
