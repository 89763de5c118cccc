// Runs every case in Node, on the CPU, and tests what only Node has.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { linkSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it, mock } from "node:test";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import * as torch from "cresset";
import { caseFiles } from "./case-files.js";
import { fails, holds, load } from "./harness.js";
import { temporaryFolder } from "./temporary.js";

await describe("before init", async () => {
  await it("importing touches no global, and starts nothing", () => {
    const program = `
      const state = () => JSON.stringify([Reflect.ownKeys(globalThis).map(String), Reflect.ownKeys(Symbol)]);
      globalThis.WebAssembly = globalThis.fetch = undefined;
      const before = state();
      await import("cresset");
      console.log(state() === before);`;
    assert.equal(execFileSync(process.execPath, ["--input-type=module", "-e", program]).toString(), "true\n");
  });

  await it("calls say what to do", async () => {
    await fails("value", /await torch\.init\(\)/, () => torch.zeros([1]));
    await fails("value", /await torch\.init\(\)/, () => torch.tensor(1));
    await fails("value", /await torch\.init\(\)/, () => torch.noGrad(() => 1));
  });

  await it("a wasm file that is missing or is something else is an error, and init can be tried again", async () => {
    await fails("io", /no-such\.wasm/, () => torch.init({ wasm: "no-such.wasm" }));
    await fails("format", /HTML/, () => torch.init({ wasm: "data:text/html,<!doctype html>" }));
    await fails("format", /cannot load/, () => torch.init({ wasm: new Uint8Array([0, 97, 115, 109, 9]) }));
    await torch.init({ wasm: readFileSync("pkg/dist/generated/cresset.wasm") });
  });
});

await describe("in Node", async () => {
  await it("the console shows a tensor's values, and survives a disposed one", async () => {
    await torch.init();
    const x = torch.tensor([1, 2]);
    assert.equal(inspect({ x }), "{ x: tensor([1., 2.]) }");
    x.dispose();
    assert.equal(inspect(x), "tensor(<disposed>)");
  });

  await it("load takes a path, also of an index, and names one that is missing", async () => {
    await holds((await torch.load("tests/files/samples/model.index.json")).tail, [1, 1]);
    await fails("io", /^load: no-such\.pt: /, () => torch.load("no-such.pt"));
    await fails("io", /^load: tests: /, () => torch.load("tests"));
  });

  await it("save replaces a file whole or not at all, and leaves no draft", async (context) => {
    const folder = temporaryFolder(context);
    const [path, otherName] = [join(folder, "state #1"), join(folder, "old")];
    mkdirSync(join(folder, "taken"));
    await torch.save(1, path);
    linkSync(path, otherName);
    assert.deepEqual(await torch.save(2, pathToFileURL(path)), new Uint8Array(readFileSync(path)));
    await fails("value", /^save: /, () => torch.save([undefined], path));
    await fails("io", /^save: .*taken: /, () => torch.save(3, join(folder, "taken")));
    assert.deepEqual([await torch.load(otherName), await torch.load(path), readdirSync(folder).length], [1, 2, 3]);
  });

  await it("there is no GPU, and info says why", async () => {
    await torch.init();
    assert.equal(torch.gpu.isAvailable(), false);
    assert.match(String(torch.gpu.info().unavailableReason), /no WebGPU/);
    await fails("device", /gpu/i, () => torch.zeros([1], { device: "gpu" }));
  });

  await it("an entry point is asked for an adapter, and leaves no global behind", async () => {
    const globals = Object.getOwnPropertyNames(globalThis);
    const requestAdapter = mock.fn(() => Promise.resolve(null));
    await torch.init({ gpu: { requestAdapter } });
    assert.ok(requestAdapter.mock.callCount() > 0);
    assert.match(String(torch.gpu.info().unavailableReason), /adapter/);
    assert.deepEqual(Object.getOwnPropertyNames(globalThis), globals);
  });
});

await describe("threads", async () => {
  /**
   * Runs large kernels in a process of its own, which has to end by itself.
   * @param {torch.InitOptions} options
   */
  function compute(options) {
    const program = `
      import { createHash } from "node:crypto";
      import * as torch from "cresset";
      await torch.init(${JSON.stringify(options)});
      torch.manualSeed(1);
      const [x, w] = [torch.randn([4, 16, 40, 40]), torch.randn([32, 16, 3, 3], { requiresGrad: true })];
      const y = torch.nn.functional.conv2d(x, w).tanh().view(-1, 722);
      const z = y.matmul(y.t()).softmax(-1);
      z.square().sum().backward();
      const hash = createHash("sha256");
      for (const result of [y, z, w.grad]) hash.update(await result.toTypedArray());
      console.log(torch.getNumThreads(), hash.digest("hex"));`;
    const printed = execFileSync(process.execPath, ["--input-type=module", "-e", program], { timeout: 120_000 });
    const [threads, hash] = printed.toString().trim().split(" ");
    return { threads: Number(threads), hash };
  }

  await it("are as many as were asked for, change no bit of a result, and let the process end", () => {
    const { threads, hash } = compute({ threads: 1 });
    assert.equal(threads, 1);
    assert.deepEqual(compute({ threads: 3 }), { threads: 3, hash });
  });

  await it("are one with a wasm file that cannot share its memory", () => {
    assert.equal(compute({ threads: 3, wasm: "pkg/dist/generated/cresset.wasm" }).threads, 1);
  });
});

for (const file of caseFiles) {
  const cases = (await load(file)).filter(({ only, inBrowser }) => only !== "gpu" && !inBrowser);
  await describe(file, async () => {
    for (const { name, body } of cases) {
      await it(name, async () => {
        await torch.init();
        await body({ device: "cpu" });
      });
    }
  });
}
