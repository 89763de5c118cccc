// What every module can do: register, name, move, save, load and be hooked. Also the containers.

import * as torch from "cresset";
import { equal, fails, holds, ok, test } from "../harness.js";

const { nn } = torch;

class Net extends nn.Module {
  fc_1 = new nn.Linear(2, 2);
  runningNorm = new nn.BatchNorm1d(2);
  tied = this.fc_1;
  gain = new nn.Parameter(torch.ones([2]));
  unregistered = torch.ones([1]);

  constructor() {
    super();
    this.registerBuffer("count", torch.zeros([], { dtype: "int64" }));
    this.registerBuffer("scratch", torch.zeros([1]), { persistent: false });
  }

  /**
   * @override
   * @param {torch.Tensor} x
   */
  forward(x) {
    return this.fc_1.forward(x).mul(this.gain);
  }
}

/** @param {[string, unknown][]} named */
const names = (named) => named.map(([name]) => name).join(" ");

test("classes keep their names in the bundle", () => {
  const classes = Object.entries({ ...torch, ...torch.nn, ...torch.optim }).filter(([name]) => /^[A-Z]/.test(name));
  const renamed = classes.filter(([name, value]) => typeof value === "function" && value.name !== name);
  equal(
    renamed.map(([name]) => name),
    [],
  );
});

test(
  "fields register themselves, under their own names, in PyTorch's order",
  () => {
    const net = new Net();
    equal(names(net.namedParameters()), "gain fc_1.weight fc_1.bias runningNorm.weight runningNorm.bias");
    equal(names(net.namedChildren()), "fc_1 runningNorm");
    const norm = ["weight", "bias", "running_mean", "running_var", "num_batches_tracked"].map(
      (key) => `runningNorm.${key}`,
    );
    equal(Object.keys(net.stateDict()), [
      "gain",
      "count",
      "fc_1.weight",
      "fc_1.bias",
      ...norm,
      "tied.weight",
      "tied.bias",
    ]);
    equal(net.buffers(false).length, 2);
    ok(net.getSubmodule("runningNorm") === net.runningNorm);
    ok(!net.eval().runningNorm.training && net.train().runningNorm.training);
    equal(
      String(new nn.Sequential(new nn.Linear(2, 3, false), new nn.ReLU())),
      "Sequential(\n  (0): Linear(inFeatures=2, outFeatures=3, bias=false)\n  (1): ReLU()\n)",
    );
    equal(String(new nn.Hardtanh(-Infinity)), "Hardtanh(minVal=-Infinity)");
  },
  { only: "cpu" },
);

test(
  "a field that points back to an ancestor is passed over",
  () => {
    const layer = new nn.TransformerEncoderLayer(2, 1, 2);
    Object.assign(layer.linear1, { owner: layer });
    const encoder = new nn.TransformerEncoder(layer, 1);
    const copy = encoder.getSubmodule("layers.0");
    ok(copy !== layer && Reflect.get(copy.getSubmodule("linear1"), "owner") === copy);

    const relu = new nn.ReLU();
    const model = new nn.Sequential(new nn.Sequential(relu));
    const printed = String(model);
    Object.assign(relu, { owner: model, itself: relu });
    equal(String(model), printed);
    ok(!model.eval().training && !relu.training);
    /** @type {string[]} */
    const visited = [];
    model.apply((module) => visited.push(module.constructor.name));
    equal(visited, ["ReLU", "Sequential", "Sequential"]);
  },
  { only: "cpu" },
);

test(
  "a walk that begins inside another sees the whole tree",
  () => {
    const model = new nn.Sequential(new nn.Sequential(new nn.ReLU()));
    const printed = String(model);
    model.apply(() => equal(String(model), printed));
  },
  { only: "cpu" },
);

test("a model that is made in a scope outlives it, and so do its gradients", async (on) => {
  const net = torch.scope(() => new Net().to(on.device));
  torch.scope(() =>
    net.runningNorm
      .forward(net.forward(torch.eye(2, on)))
      .sum()
      .backward(),
  );
  await holds(net.runningNorm.bias?.grad, [2, 2]);
  await holds(net.runningNorm.numBatchesTracked, 1);
  net.zeroGrad({ setToNone: false });
  await holds(net.runningNorm.bias?.grad, [0, 0]);
  net.zeroGrad();
  ok(net.gain.grad === null);
});

test("to and cpu move parameters in place, with their gradients, and convert only floats", async (on) => {
  const net = new Net();
  const { gain } = net;
  gain.sum().backward();
  const places = () =>
    [gain, gain.grad, net.runningNorm.runningMean, net.runningNorm.numBatchesTracked].map(
      (tensor) => `${tensor?.device ?? ""} ${tensor?.dtype ?? ""}`,
    );
  /** @param {string} device */
  const expected = (device) => ["float16", "float16", "float16", "int64"].map((dtype) => `${device} ${dtype}`);
  net.to(on.device, "float16");
  equal(places(), expected(on.device));
  if (on.device === "gpu") await fails("device", /cpu\(\)/, () => net.to("cpu"));
  await net.cpu();
  equal(places(), expected("cpu"));
  ok(net.gain === gain && gain.requiresGrad && gain.isLeaf);
  await holds(gain.grad, [1, 1]);
  await fails("dtype", /^to: .* not to int32/, () => net.to("int32"));
});

test("a state dict survives a file, and loading it is strict and all or nothing", async (on) => {
  const [source, target] = [new Net().to(on.device), new Net().to(on.device)];
  const saved = await torch.load(await torch.save(source.stateDict()));
  const { gain, ...rest } = saved;
  const before = await target.fc_1.weight.tolist();
  await fails("value", /missing keys: gain; unexpected keys: other$/, () =>
    target.loadStateDict({ ...rest, other: gain }),
  );
  await fails("shape", /tied.bias has shape \[3\], but .* \[2\]/, () =>
    target.loadStateDict({ ...saved, "tied.bias": torch.ones([3]) }),
  );
  await holds(target.fc_1.weight, before);
  equal(target.loadStateDict({ ...rest, other: gain }, false), { missingKeys: ["gain"], unexpectedKeys: ["other"] });
  await holds(target.fc_1.weight, await source.fc_1.weight.tolist());
});

test("hooks run around forward, on a user's class too, until they are removed", async (on) => {
  const net = new Net();
  nn.init.eye_(net.fc_1.weight);
  net.fc_1.bias = null;
  const [model, x] = [new nn.Sequential(net).to(on.device), torch.tensor([1, 2], on)];
  const handles = [
    net.registerForwardPreHook((_, [input]) => input.add(1)),
    net.registerForwardHook((_module, _args, output) => output.mul(10)),
    net.registerForwardHook((module, [input], output) => output.add(input).add(module.gain), { prepend: true }),
    net.fc_1.registerForwardHook(() => undefined),
  ];
  await holds(model.forward(x), [50, 70]);
  for (const handle of handles) handle.remove();
  await holds(model.forward(x), [1, 2]);
});

test(
  "lists and dicts register what they hold",
  async () => {
    const list = new nn.ModuleList([new nn.Linear(1, 1, false), new nn.Linear(1, 2, false)]);
    list.insert(0, new nn.Linear(1, 3, false)).append(list.pop(1));
    equal(
      [...list].map((layer) => layer.outFeatures),
      [3, 2, 1],
    );
    ok(list[2] === list.at(-1) && list.slice(1).length === 2);

    const named = new nn.Sequential({ first: new nn.PReLU(), second: new nn.Flatten(0) });
    const dict = new nn.ModuleDict().update({ list, named }).set("extra", new nn.ParameterList([torch.ones([1])]));
    dict.set("more", new nn.ParameterDict({ scale: torch.ones([1]) }));
    equal(
      names(dict.namedParameters()),
      "list.0.weight list.1.weight list.2.weight named.first.weight extra.0 more.scale",
    );
    await holds(named.forward(torch.tensor([[-4, 4]])), [-1, 4]);
    await fails("index", /^ModuleList: index 3/, () => list.at(3));
    await fails("index", /^ModuleDict: there is no other/, () => dict.get("other"));
    await fails("value", /already has a field or method named keys/, () => dict.set("keys", list));
    await fails(
      "value",
      /^Sequential: item 0 must be a module/,
      () => new nn.Sequential(/** @type {never} */ (torch.relu)),
    );
  },
  { only: "cpu" },
);

test("a container's own parameter or submodule is not one of its items", async (on) => {
  const own = () => ({ gain: new nn.Parameter(torch.ones([1])) });
  const model = Object.assign(new nn.Sequential(new nn.ReLU()), own()).append(new nn.Flatten(0));
  await holds(model.forward(torch.tensor([[-1, 2]], on)), [0, 2]);
  equal([names(model.namedChildren()), names(model.namedParameters())], ["0 1", "gain"]);
  equal(Object.assign(new nn.ModuleDict({ model }), own()).keys(), ["model"]);
  equal(Object.assign(new nn.ParameterDict(own()), { model }).keys(), ["gain"]);
  equal(Object.assign(new nn.ParameterList([torch.ones([1])]), { model }).length, 1);
});
