// Runs every case in Node, on the CPU, and tests what only Node has.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, it, mock } from "node:test";
import { inspect } from "node:util";
import * as torch from "cresset";
import { files } from "./files.js";
import { fails, load } from "./harness.js";

await describe("before init", async () => {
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
  const cases = (await load(file)).filter(({ only }) => only !== "gpu");
  await describe(file, async () => {
    for (const { name, body } of cases) {
      await it(name, async () => {
        await torch.init();
        await body({ device: "cpu" });
      });
    }
  });
}
