// The programs to start from. Each sees `torch`, `F` and `device`.

export interface Preset {
  title: string;
  /** What to look for. */
  hint: string;
  /** The name of the step to show first. */
  focus: string;
  source: string;
}

export const PRESETS: Record<string, Preset> = {
  step: {
    title: "Forward and back",
    hint:
      "Each op adds a node to the graph, and backward runs them in reverse. " +
      "On the GPU, see the pointwise ops wait, and then share one kernel.",
    focus: "matmul",
    source: `const x = torch.randn([4, 3], { device });
const w = torch.randn([3, 2], { device });
w.requiresGrad_();

const y = x.matmul(w);
const h = y.mul(0.5).add(1).tanh();
const loss = h.sum();
loss.backward();

console.log("loss:", await loss.item());`,
  },
  storage: {
    title: "Shared storage",
    hint: "A view is another window on one storage: no kernel, no memory. A write through any of them shows in all.",
    focus: "mul_",
    source: `const x = torch.arange(12, { device });
const grid = x.view(3, 4);
const turned = grid.t();
const column = grid.get(":", 1);
const corner = grid.get("1:", "2:");

column.mul_(100);
const copy = turned.contiguous();

console.log(await grid.tolist());`,
  },
  history: {
    title: "Rewriting history",
    hint:
      "A write through a view gives its base a new past, CopySlices. " +
      "The other view catches up only when it is next used.",
    focus: "mul_",
    source: `const x = torch.ones([6], { device });
x.requiresGrad_();
const base = x.mul(2);
const head = base.get(":3");
const middle = base.get("2:4");

head.mul_(10);

const loss = middle.sum();
loss.backward();
console.log(await x.grad.tolist());`,
  },
  noGrad: {
    title: "noGrad",
    hint: "The same two ops, twice. Under noGrad the autograd floor lets them pass, and the graph does not grow.",
    focus: "mul",
    source: `const w = torch.randn([8], { device });
w.requiresGrad_();

const tracked = w.mul(3).exp();
const plain = torch.noGrad(() => {
  return w.mul(3).exp();
});

console.log(tracked.gradFn, plain.gradFn);`,
  },
  autocast: {
    title: "Autocast",
    hint: "The autocast floor lowers the product’s arguments to bfloat16, and raises the loss’s again to float32.",
    focus: "linear",
    source: `const x = torch.randn([2, 8], { device });
const w = torch.randn([4, 8], { device });
w.requiresGrad_();

const loss = torch.autocast("bfloat16", () => {
  const y = F.linear(x, w);
  console.log("y:", y.dtype);
  return F.mseLoss(y, torch.zerosLike(y));
});
loss.backward();
console.log("loss:", loss.dtype);`,
  },
  fusion: {
    title: "Fusion",
    hint:
      "The same five ops, twice. On the GPU the pointwise ones wait, and the sum computes them as it reads: " +
      "one kernel in place of five. The CPU runs each op at once.",
    focus: "tanh",
    source: `const x = torch.randn([64, 64], { device });
await x.get(0, 0).item();

for (const fused of [true, false]) {
  torch.gpu.setFusion(fused);
  torch.profiler.mark(\`fusion: \${fused}\`);
  const y = x.mul(2).add(1).tanh().abs();
  console.log(await y.sum().item());
}`,
  },
  blocks: {
    title: "Reusing memory",
    hint: "A scope gives its tensors’ blocks back to the cache, and the next round borrows the very same ones.",
    focus: "softmax",
    source: `const x = torch.randn([64, 64], { device });

for (let round = 0; round < 3; round++) {
  await torch.scope(() => {
    const scores = x.matmul(x);
    const weights = scores.softmax(1);
    return weights.sum().item();
  });
}`,
  },
  size: {
    title: "Cost by size",
    hint:
      "On a small tensor an op’s time goes to the floors above the kernel, the profiler among them. " +
      "Only a large one keeps the kernel busy.",
    focus: "sum",
    source: `const tensors = [1, 100, 1e4, 1e6].map((size) =>
  torch.rand([size], { device }),
);
await tensors[0].item();

for (const x of tensors) {
  torch.profiler.mark(\`size \${x.numel()}\`);
  let total;
  for (let call = 0; call < 20; call++) {
    total = x.sum();
  }
  await total.item();
}`,
  },
  reads: {
    title: "Reading the loss",
    hint:
      "Ops return at once, and only a read waits for the GPU. " +
      "Reading at every step makes the two clocks take turns. The CPU has one clock, so there a read costs little.",
    focus: "read",
    source: `const x = torch.randn([32, 32], { device });
const ways = ["always", "once", "never"];

for (const read of ways) {
  torch.profiler.mark(\`read \${read}\`);
  let loss;
  for (let step = 0; step < 8; step++) {
    loss = x.matmul(x).square().mean();
    if (read === "always") await loss.item();
  }
  if (read === "once") await loss.item();
}`,
  },
};
