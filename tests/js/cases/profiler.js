// The profiler. Times are only held to their order, never to a length.

import * as torch from "cresset";
import { equal, fails, holds, ok, test, testOnGpu, thrownBy } from "../harness.js";

const { mark, profile, recordFunction } = torch.profiler;

/** @typedef {torch.profiler.Event} Event */
/** @typedef {torch.profiler.Profile} Profile */
/**
 * @typedef {{ ph: string, name: string, tid: number, ts: number, dur?: number, id?: number,
 *   args?: Record<string, unknown> }} Entry
 */

/** Times in a trace are rounded to nanoseconds. */
const ROUNDING = 0.01;
const HOSTILE = 'a "quoted" \\ name\n<b>é😀';

/**
 * @template {Event["kind"]} Kind
 * @param {Kind} kind
 * @param {Profile} seen
 */
const only = (kind, { events }) =>
  /** @type {Extract<Event, { kind: Kind }>[]} */ (events.filter((event) => event.kind === kind));

/** The ops that are part of nothing else. @param {Profile} seen */
const calls = (seen) => only("op", seen).filter(({ parent }) => parent === null);

/** @type {(events: Event[]) => string[]} */
const names = (events) => events.map(({ name }) => name);

/** Each dispatch, as the names of the ops whose work it does. @param {Profile} seen */
const fusedOps = (seen) => only("dispatch", seen).map(({ fused }) => fused.map((at) => seen.events[at]?.name));

test("an op's event has its name in JavaScript, and its tensors as they were", async (on) => {
  const x = torch.ones([3, 4], on);
  const seen = await profile(() => x.narrow(1, 1, 2).mul_(2).logSoftmax(0));
  equal(names(calls(seen)), ["narrow", "mul_", "logSoftmax"]);
  const [narrow, write, softmax] = calls(seen);
  const [base, view] = [narrow?.inputs[0], narrow?.outputs[0]];
  ok(base && view);
  const whole = { dtype: "float32", device: on.device, shape: [3, 4], stride: [4, 1], storageOffset: 0 };
  equal(base, { ...whole, storage: view.storage, storageBytes: 48, version: 0, requiresGrad: false, node: null });
  equal(view, { ...base, shape: [3, 2], storageOffset: 1 });
  equal([write?.inputs[0], write?.outputs[0]], [view, { ...view, version: 1 }]);
  ok(softmax?.outputs[0] && softmax.outputs[0].storage !== base.storage);
});

test("an op lists the layers that acted on it", async (on) => {
  const [x, w] = [torch.ones([2, 2], on), torch.ones([2, 2], { ...on, requiresGrad: true })];
  const onCpu = torch.ones([2]);
  const seen = await profile(() => {
    x.exp();
    w.exp();
    torch.noGrad(() => w.exp());
    x.select(0, 0);
    w.select(0, 0);
    x.neg_();
    torch.autocast("bfloat16", () => x.mm(w));
    torch.autograd.detectAnomaly(() => onCpu.exp());
  });
  equal(
    calls(seen).map(({ layers }) => layers.join()),
    ["", "autograd", "", "view", "autograd,view", "version", "autocast,autograd", "anomaly"],
  );
  const product = calls(seen).find(({ name }) => name === "mm");
  equal([product?.inputs[0]?.dtype, product?.outputs[0]?.dtype], ["float32", "bfloat16"]);
});

test("a product names its kernel, and a view has none", async (on) => {
  const x = torch.randn([8, 8], on);
  const seen = await profile(() => x.mm(x.t()));
  const [kernel, ...others] = only(on.device === "gpu" ? "dispatch" : "kernel", seen);
  ok(kernel && others.length === 0);
  ok(/^matmul$|^kernel_\w+_(product|quads)$/.test(kernel.name), kernel.name);
  equal(seen.events[(kernel.kind === "dispatch" ? kernel.fused[0] : kernel.parent) ?? -1]?.name, "mm");
  equal(seen.shaders.length, on.device === "gpu" ? 1 : 0);
});

test("the graph's nodes are reported as they are made, and as they run", async (on) => {
  const w = torch.ones([2], { ...on, requiresGrad: true });
  const seen = await profile(() => w.exp().sum().backward());
  const nodes = only("node", seen);
  equal(names(nodes), ["AccumulateGrad", "ExpBackward0", "SumBackward0"]);
  const ids = nodes.map(({ node }) => node);
  equal(
    nodes.map(({ next }) => next),
    [[], [ids[0]], [ids[1]]],
  );
  equal(calls(seen)[1]?.outputs[0]?.node, ids[2]);
  equal(
    only("backward", seen).map(({ node, parent }) => [node, seen.events[parent ?? -1]?.name]),
    ids.reverse().map((id) => [id, "backward"]),
  );
  await holds(w.grad, [Math.E, Math.E], 1e-6);
});

test("memory events follow a block out of the cache and back", async (on) => {
  const seen = await profile(() => {
    for (let round = 0; round < 2; round++) torch.empty([1024], on).dispose();
  });
  const loans = only("memory", seen).filter(({ name }) => name !== "reserve");
  const { block, allocatedBytes = NaN } = loans[0] ?? {};
  const round = [
    ["allocate", on.device, block, 4096, allocatedBytes],
    ["free", on.device, block, 4096, allocatedBytes - 4096],
  ];
  equal(
    loans.map((event) => [event.name, event.device, event.block, event.bytes, event.allocatedBytes]),
    [...round, ...round],
  );
  const [first, second] = calls(seen).map(({ outputs }) => outputs[0]?.storage);
  ok(first !== second, "two storages in one block have one number");
});

test("scopes and marks keep their names, and each event lies within its parent", async (on) => {
  const x = torch.ones([2], on);
  const seen = await profile(() => {
    const inner = () => (mark(HOSTILE, x), x.softmax(0).shape);
    equal(
      recordFunction("my_scope", () => recordFunction(HOSTILE, inner)),
      [2],
    );
    mark("after");
  });
  const marks = only("mark", seen).map(({ name, parent, tensors }) => [name, parent, tensors[0]?.shape]);
  equal(marks, [
    [HOSTILE, 1, [2]],
    ["after", null, undefined],
  ]);
  equal(names(seen.events.slice(0, 2)), ["my_scope", HOSTILE]);
  for (const [at, { start, duration, parent }] of seen.events.entries()) {
    ok(duration >= 0 && start >= (seen.events[at - 1]?.start ?? 0));
    const outer = seen.events[parent ?? -1];
    ok(!outer || start + duration <= outer.start + outer.duration + ROUNDING);
  }
});

test("the table has a row for each op and kernel, with its calls and its memory", async (on) => {
  const x = torch.randn([16, 16], on);
  const seen = await profile(() => [x.mm(x), x.mm(x), x.mm(x)]);
  const table = seen.table();
  ok(/^Name +Self CPU % +Self CPU +CPU total +CPU avg +GPU total +Memory +# of Calls\n/.test(table), table);
  ok(/^mm .* 3\.0 KiB +3$/m.test(table), table);
  ok(RegExp(`^${on.device}::\\w+ .* 3$`, "m").test(table), table);
  ok(/\nSelf CPU time total: .*\nSelf GPU time total: .*\n$/.test(table), table);
});

test("the trace is in the Trace Event Format, with a track for each clock", async (on) => {
  const x = torch.randn([4, 4], on);
  const seen = await profile(() => recordFunction(HOSTILE, () => x.mm(x).tolist()));
  const parsed = /** @type {unknown} */ (JSON.parse(seen.chromeTrace()));
  const { cressetVersion, traceEvents } = /** @type {{ cressetVersion: number, traceEvents: Entry[] }} */ (parsed);
  /** @type {(phase: string, track?: number) => Entry[]} */
  const entries = (phase, track = 1) => traceEvents.filter(({ ph, tid }) => ph === phase && tid === track);
  equal(cressetVersion, 1);
  equal([entries("M")[0]?.args, entries("M", 2)[0]?.args], [{ name: "Host" }, { name: "GPU" }]);
  ok(traceEvents.every(({ ph, ts, dur }) => ts >= 0 && (ph !== "X" || Number(dur) >= 0)));
  equal(entries("X")[0]?.name, HOSTILE);
  equal(
    entries("C").map(({ name, args }) => [name, args?.bytes]),
    only("memory", seen).map(({ device, allocatedBytes }) => [device, allocatedBytes]),
  );

  /** @type {(some: Entry[]) => unknown[]} */
  const ids = (some) => some.map(({ id }) => id);
  const reads = only("read", seen).map((read) => seen.events.indexOf(read));
  const timed = only("dispatch", seen).flatMap((dispatch) => (dispatch.gpu ? [seen.events.indexOf(dispatch)] : []));
  equal([ids(entries("b")), ids(entries("e"))], [reads, reads]);
  equal([ids(entries("s")), ids(entries("f", 2)), entries("X", 2).length], [timed, timed, timed.length]);
  equal(reads.length, on.device === "gpu" ? 1 : 0);
});

test("a graph's DOT has each node once, an arrow for each use, and escaped names", (on) => {
  class Odd extends torch.autograd.Function {
    /** @type {(context: unknown, x: torch.Tensor) => torch.Tensor} */
    static forward = (_, x) => x.clone();
    /** @type {(context: unknown, gradient: torch.Tensor) => torch.Tensor} */
    static backward = (_, gradient) => gradient;
  }
  Object.defineProperty(Odd, "name", { value: '"]\n\\' });
  const y = Odd.apply(torch.ones([2, 3], { ...on, requiresGrad: true }));
  const dot = y.mul(y).gradFn?.toDot() ?? "";
  const ids = [...new Set(dot.match(/\b\d+(?= \[label| ->)/g))];
  equal(dot.replace(/\b\d+(?= \[label| ->)/g, (id) => `n${ids.indexOf(id)}`).split("\n"), [
    "digraph {",
    "  node [shape=box]",
    '  n0 [label="MulBackward0"]',
    '  n1 -> n0 [label="float32 [2, 3]"]',
    '  n1 -> n0 [label="float32 [2, 3]"]',
    String.raw`  n1 [label="\"]\n\\Backward"]`,
    '  n2 -> n1 [label="float32 [2, 3]"]',
    '  n2 [label="AccumulateGrad"]',
    "}",
    "",
  ]);
});

test("an error reaches the caller, and leaves nothing behind", async (on) => {
  const [x, mine] = [torch.ones([2], on), new Error("mine")];
  const throwing = () => {
    x.softmax(0);
    throw mine;
  };
  ok((await thrownBy(() => profile(() => recordFunction("scope", throwing)))) === mine);
  ok((await thrownBy(() => profile(() => x.sum().item().then(throwing)))) === mine);
  const empty = await profile(() => undefined);
  equal([empty.events, empty.shaders, empty.dropped], [[], [], 0]);

  const seen = await profile(async () => {
    await fails("shape", /mm/, () => recordFunction("scope", () => x.mm(x)));
    await fails("value", /another profile/, () => profile(() => x.exp()));
    x.neg();
  });
  equal(only("op", seen).find(({ name }) => name === "mm")?.outputs, []);
  equal(names(calls(seen)), ["neg"]);
});

test("outside a profile scopes and marks do nothing, but check their arguments", async (on) => {
  const x = torch.ones([1], on);
  mark("unseen", x);
  ok(recordFunction("unseen", () => x) === x);
  const wrong = /** @type {never} */ (1);
  await fails("value", /^profile: /, () => profile(wrong));
  await fails("value", /^mark: name/, () => mark(wrong));
  await fails("value", /^mark: .*a tensor/, () => mark("name", wrong));
  await fails("value", /^recordFunction: name/, () => recordFunction(wrong, () => 1));
  await fails("value", /^recordFunction: .*async/, () => recordFunction("name", async () => await x.item()));
  x.dispose();
  await fails("disposed", /^mark: /, () => mark("name", x));
});

test(
  "events past the limit are counted, and left out",
  async () => {
    const seen = await profile(() => {
      for (let made = 0; made < 250_003; made++) mark("");
    });
    equal([seen.events.length, seen.dropped], [250_000, 3]);
    ok(seen.table().endsWith("The last 3 events were left out.\n"));
  },
  { only: "cpu" },
);

testOnGpu("a dispatch lists the ops that are fused into it, and has their WGSL", async (on) => {
  const x = torch.randn([8, 8], on);
  const chain = () => x.mul(2).tanh().sum().item();
  const fused = await profile(chain);
  equal(fusedOps(fused), [["sum", "mul", "tanh"]]);
  ok(/@compute[^]*tanh/.test(fused.shaders[only("dispatch", fused)[0]?.shader ?? -1] ?? ""));
  equal(fusedOps(await profile(() => x.mm(x).neg())), [["mm", "neg"]]);

  torch.gpu.setFusion(false);
  try {
    const apart = await profile(() => chain().then(chain));
    equal(fusedOps(apart), [["mul"], ["tanh"], ["sum"], ["mul"], ["tanh"], ["sum"]]);
    equal(
      only("dispatch", apart).map(({ shader }) => shader),
      [0, 1, 2, 0, 1, 2],
    );
  } finally {
    torch.gpu.setFusion(true);
  }
});

testOnGpu("work that was put off falls on its own side of a profile's ends", async (on) => {
  const before = torch.randn([8], on).neg();
  const seen = await profile(() => before.exp());
  equal(fusedOps(seen), [["exp"]]);
  equal(only("dispatch", seen)[0]?.parent, null);
});

testOnGpu("the GPU runs kernels in order, after they are submitted", async (on) => {
  const x = torch.randn([32, 32], on);
  const seen = await profile(async () => {
    for (let round = 0; round < 2; round++) await x.mm(x).softmax(1).tolist();
  });
  const queue = seen.events.filter(({ kind }) => ["dispatch", "submit", "read"].includes(kind));
  const round = ["dispatch", "dispatch", "read", "submit"];
  equal(
    queue.map(({ kind }) => kind),
    [...round, ...round],
  );
  const hasClock = (await navigator.gpu.requestAdapter())?.features.has("timestamp-query");
  let free = 0;
  for (const [at, event] of queue.entries()) {
    if (event.kind !== "dispatch") continue;
    equal(event.gpu !== null, hasClock);
    if (!event.gpu) continue;
    const submitted = queue.slice(at).find(({ kind }) => kind === "submit")?.start ?? NaN;
    ok(event.gpu.start + ROUNDING >= Math.max(submitted, free) && event.gpu.end >= event.gpu.start);
    free = event.gpu.end;
  }
});

testOnGpu("a fault on the GPU rejects the profile, and not the next", async (on) => {
  const [x, index] = [torch.ones([2], on), torch.tensor([5n], on)];
  await fails("index", /5/, () => profile(() => x.indexSelect(0, index)));
  equal(fusedOps(await profile(() => x.neg())), [["neg"]]);
});
