// Runs every case in Node, on the CPU, and tests what only Node has.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { linkSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it, mock } from "node:test";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import * as torch from "cresset";
import { files } from "./files.js";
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

for (const file of files) {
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
