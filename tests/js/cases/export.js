// `export.load`. The samples and their answers are in `tests/export`.

import * as torch from "cresset";
import { agrees } from "../../export/answers.js";
import { equal, fails, holds, ok, test } from "../harness.js";

/** @param {string} path */
const urlOf = (path) => new URL(`../../export/${path}`, import.meta.url).href;

/** @typedef {{ logits: torch.Tensor, more: [torch.Tensor, null, number] }} Spoken */

/** @type {(on: torch.LoadOptions) => Promise<torch.export.ExportedModule<Spoken>>} */
const language = async (on) => (await torch.export.load(urlOf("samples/language.pt2"), on)).module();

/** @param {{ device: torch.Device }} on */
const words = (on) => ({
  input_ids: torch.ones([2, 3], { dtype: "int64", ...on }),
  mask: torch.ones([2, 3], { dtype: "bool", ...on }),
});

/** @param {[string, unknown][]} named */
const names = (named) => named.map(([name]) => name);

for (const name of ["classifier", "language", "nested", "strided"].flatMap((name) => [name, `${name}-core`])) {
  test(`the exported ${name} agrees with PyTorch`, ({ device }) => agrees(urlOf(`samples/${name}`), device));
}

test("an exported model has PyTorch's names, submodules and ties", async (on) => {
  const model = await language(on);
  ok(model instanceof torch.nn.Module);
  equal(names(model.namedParameters()), ["embed.weight", "norm.weight", "norm.bias"]);
  equal(names(model.namedBuffers()), ["rates"]);
  equal(Object.keys(model.stateDict()), ["embed.weight", "norm.weight", "norm.bias", "head.weight"]);
  ok(model.getSubmodule("head").parameters()[0] === model.getSubmodule("embed").parameters()[0]);
  ok(!model.getSubmodule("norm").parameters()[1]?.requiresGrad);
});

test("an exported model moves, with its constants, and sees a replaced parameter", async (on) => {
  const model = await language({});
  const expected = await model.forward(words({ device: "cpu" })).logits.tolist();
  await holds(model.to(on.device).forward(words(on)).logits, expected, 1e-4);
  await holds((await model.cpu()).forward(words({ device: "cpu" })).logits, expected);
  // The graph reads a tied weight under one of its names.
  const zeros = new torch.nn.Parameter(torch.zeros([7, 4]));
  for (const path of ["embed", "head"]) model.getSubmodule(path).registerParameter("weight", zeros);
  await holds(
    model
      .forward(words({ device: "cpu" }))
      .logits.abs()
      .sum(),
    0,
  );
});

test("an exported forward runs hooks, and keeps only its outputs", async (on) => {
  const [model, inputs] = [await language(on), words(on)];
  const allocated = () => torch.memoryStats(on.device).allocatedBytes;
  let calls = 0;
  model.registerForwardHook(() => {
    calls++;
  });
  const step = () => torch.scope(() => model.forward(inputs).more[2]);
  equal(step(), 3);
  const before = allocated();
  step();
  ok(allocated() <= before);
  equal(calls, 2);
});

test("a wrong input to an exported model is named", async (on) => {
  const [model, { input_ids: ids, mask }] = [await language(on), words(on)];
  await fails("shape", /^forward: mask has shape \[3, 2\], but was exported for \[2, 3\]/, () =>
    model.forward(ids, mask.T),
  );
  await fails("dtype", /input_ids is float32, but was exported as int64/, () => model.forward(ids.float(), mask));
  await fails("value", /no input inputIds; it was exported with input_ids, mask/, () =>
    model.forward({ inputIds: ids }),
  );
  mask.dispose();
  await fails("disposed", /^forward: /, () => model.forward(ids, mask));
});

test("export.load names every missing op, and the file", async (on) => {
  const lacks = /^export\.load: .*lacking\.pt2: .*aten\.linalg_inv\.default, aten\.special_bessel_j0\.default$/;
  await fails("unsupported", lacks, () => torch.export.load(urlOf("refused/lacking.pt2"), on));
  await fails("format", /a checkpoint opens with load/, () => torch.export.load(urlOf("samples/nested.pt"), on));
  await fails("format", /HTML/, () => torch.export.load(new Blob(["<html>"]), on));
});
