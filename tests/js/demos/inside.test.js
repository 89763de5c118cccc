// The demo "Inside a tensor program".

import assert from "node:assert/strict";
import { devices, downloaded, MARKUP, outcome, press, testPage, withoutWebGpu } from "./site.js";

/** @import { Page } from "playwright-core" */

/**
 * The text of each element that `selector` names, with plain spaces.
 * @type {(page: Page, selector: string) => Promise<string[]>}
 */
const texts = async (page, selector) =>
  (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());

/** @type {(page: Page, selector: string) => Promise<string>} */
const text = async (page, selector) => (await texts(page, selector)).join(" | ");

/** What a floor says of the chosen step. @type {(page: Page, title: string) => Promise<string>} */
const floor = (page, title) => text(page, `#floors div:has(dt:text-is("${title}")) dd`);

/** Chooses a step by its name. @type {(page: Page, name: string, nth?: number) => Promise<void>} */
const choose = (page, name, nth = 0) => page.locator(`#steps code:text-is("${name}")`).nth(nth).click();

/** A column of the table of marks. @type {(page: Page, heading: string) => Promise<string[]>} */
async function column(page, heading) {
  const at = (await texts(page, "#sections th")).indexOf(heading);
  return texts(page, `#sections td:nth-child(${at + 1})`);
}

/** Runs a program by keyboard, and gives its error. @type {(page: Page, source: string) => Promise<string>} */
async function run(page, source) {
  await outcome(page);
  await page.fill("#source", source);
  await page.keyboard.press("Control+Enter");
  return outcome(page);
}

/**
 * What each preset must show, in the page's order.
 * @type {Record<string, (page: Page, onGpu: boolean) => Promise<void>>}
 */
const PRESETS = {
  async step(page, onGpu) {
    assert.match(await text(page, "#output"), /^loss: 5\.0624/);
    assert.equal(await text(page, "#coloured .current"), "const y = x.matmul(w);");
    assert.match(await floor(page, "Op table"), /^Took x: float32 \[4, 3\], w: .* Gave y: float32 \[4, 2\] Called mm$/);
    assert.equal(await floor(page, "Autograd"), "Added AccumulateGrad, MmBackward0 to the graph");
    assert.match(
      await floor(page, "Kernel"),
      onGpu ? /^Put off until sum on line 7, which launched \w+ for mm, mul, add, tanh$/ : /^matmul ran on the CPU/,
    );
    assert.match(await floor(page, "GPU queue"), onGpu ? /^The GPU ran \w+ .* after the call/ : /^Not used$/);
    assert.match(await text(page, "#clocks"), onGpu ? /its run on the GPU/ : /one clock/);
    assert.deepEqual(await page.locator("#graph g.current").allTextContents(), ["w AccumulateGrad", "y MmBackward0"]);
    assert.equal(await page.locator("#graph g.future").count(), 4);
    assert.match(await text(page, "#table"), onGpu ? /gpu::kernel_reduce/ : /cpu::matmul/);

    assert.equal(String(await downloaded(page, "#save-dot")).match(/->/g)?.length, 5);
    const saved = /** @type {unknown} */ (JSON.parse(String(await downloaded(page, "#save-trace"))));
    const { traceEvents, shaders } = /** @type {{ traceEvents: { name: string }[], shaders: string[] }} */ (saved);
    assert.ok(traceEvents.some(({ name }) => name === "TanhBackward0"));
    const shown = (await page.textContent("#wgsl"))?.replace(/\s/g, "");
    assert.equal(
      shaders.some((shader) => shader.replace(/\s/g, "") === shown),
      onGpu,
    );
  },

  async storage(page) {
    assert.equal(await text(page, "#output"), "[[0, 100, 2, 3], [4, 500, 6, 7], [8, 900, 10, 11]]");
    assert.equal(await floor(page, "Views, versions"), "mul_ took storage 1 to version 1");
    assert.deepEqual(await texts(page, ".window code"), ["x", "grid", "turned", "column", "corner"]);
    assert.equal((await texts(page, ".result .cells i")).join(), ",0,,,,1,,,,2,,");
    await choose(page, "t");
    assert.equal((await texts(page, ".result .cells i")).join(" "), "0 3 6 9 1 4 7 10 2 5 8 11");
    assert.deepEqual([await floor(page, "Kernel"), await floor(page, "Memory")], ["None ran", "None was taken"]);
  },

  async history(page) {
    assert.equal(await text(page, "#output"), "[0, 0, 20, 2, 0, 0]");
    assert.ok((await page.locator("#graph g.current").allTextContents()).includes("base CopySlices"));
    assert.ok((await page.locator("#graph g.future").allTextContents()).includes("middle AsStridedBackward0"));
    await choose(page, "CopySlices");
    assert.equal(await floor(page, "Autograd"), "Ran the node CopySlices");
  },

  async noGrad(page) {
    assert.equal(await text(page, "#output"), "<ExpBackward0> null");
    assert.match(await floor(page, "Autograd"), /MulBackward0/);
    await choose(page, "mul", 1);
    assert.equal(await floor(page, "Autograd"), "Let it pass");
    assert.equal(await page.locator("#graph g").count(), 3);
  },

  async autocast(page) {
    assert.equal(await text(page, "#output"), "y: bfloat16 loss: float32");
    assert.equal(await floor(page, "Autocast"), "Converted arguments of linear to bfloat16");
    await choose(page, "mseLoss");
    assert.equal(await floor(page, "Autocast"), "Converted arguments of mseLoss to float32");
  },

  async fusion(page, onGpu) {
    assert.deepEqual(await column(page, "Kernels"), [onGpu ? "1" : "5", "5"]);
    assert.match(await text(page, "#output"), /^(3163\.\d+) \1$/);
    assert.match(await text(page, "#shader"), onGpu ? /written for mul, add, tanh, abs, sum\./ : /ahead of time/);
    assert.equal(await page.locator("#wgsl .pointwise").count(), onGpu ? 5 : 0);
  },

  async blocks(page) {
    await page.press("#steps", "End");
    assert.deepEqual(await texts(page, "#blocks .cached small"), Array(3).fill("lent 3 times"));
    await choose(page, "softmax", 1);
    assert.equal(await floor(page, "Memory"), "Lent a cached block of 16.4 kB");
    assert.equal(await text(page, "#blocks .current"), "16.4 kB softmax lent 2 times");
  },

  async size(page) {
    assert.deepEqual(await column(page, "Mark"), ["size 1", "size 100", "size 10000", "size 1000000"]);
    assert.deepEqual(await column(page, "Ops"), Array(4).fill("20"));
    await choose(page, "sum", 79);
    assert.match(await text(page, "#storages"), /1,000,000 places in all/);
  },

  async reads(page, onGpu) {
    assert.deepEqual(await column(page, "Mark"), ["read always", "read once", "read never"]);
    assert.deepEqual(await column(page, "Reads"), onGpu ? ["8", "1", "0"] : ["0", "0", "0"]);
    assert.match(await floor(page, "GPU queue"), onGpu ? /Waited .* for the answer$/ : /^Not used$/);
  },
};

for (const device of devices) {
  testPage(
    `inside, ${device}: each preset shows what it promises`,
    `inside/?device=${device}`,
    async (page, context) => {
      assert.equal(await page.locator("#presets input").count(), Object.keys(PRESETS).length);
      for (const [name, check] of Object.entries(PRESETS)) {
        await context.test(name, async () => {
          assert.equal(await outcome(page), "");
          assert.equal(await page.inputValue("#presets :checked"), name);
          await check(page, device === "gpu");
        });
        await page.press("#presets :checked", "ArrowRight");
      }
      assert.equal(await outcome(page), "");
    },
  );

  testPage(`inside, ${device}: errors name their line`, `inside/?device=${device}`, async (page) => {
    assert.equal(await run(page, "const x = 1;\nconst = 2;"), "Line 2: Unexpected token");
    assert.deepEqual(await texts(page, "#steps li"), []);
    const start = "const x = torch.ones([2, 3], { device });\n";
    assert.match(
      await run(page, `${start}await x.indexSelect(0, torch.tensor([7n], { device })).tolist();`),
      /^Line 2: .*7/,
    );
    for (const loop of ["while (true) x.t();", "for (;;) {}", "do { try { await x; } catch {} } while (x)"]) {
      assert.match(await run(page, start + loop), /^Line 2: stopped after 50,000 statements/);
    }
    assert.match(await run(page, `${start}x.exp();\nx.mm(x);\nx.neg();`), /^Line 3: mm: /);
    assert.deepEqual((await texts(page, "#steps code")).slice(0, 3), ["ones", "exp", "mm"]);
    assert.equal(await text(page, "#coloured .current"), "x.mm(x);");
  });
}

testPage(
  "inside: a training loop is told in part, and can be followed to its end",
  "inside/?device=cpu",
  async (page) => {
    const source = `const { Linear, ReLU, Sequential } = torch.nn;
const model = new Sequential(new Linear(4, 8), new ReLU(), new Linear(8, 3));
const optimizer = new torch.optim.Adam(model.parameters());
for (let step = 0; step < 150; step++) {
  optimizer.zeroGrad();
  const logits = model.forward(torch.randn([3, 4]));
  F.crossEntropy(logits, torch.arange(3)).backward();
  optimizer.step();
}`;
    assert.equal(await run(page, source), "");
    assert.match(await text(page, "#steps li:last-child"), /^and [\d,]+ more$/);
    await page.press("#position", "End");
    assert.equal(await text(page, "#coloured .current"), "optimizer.step();");
    assert.match(await text(page, "#step-name"), /^adam/i);
  },
);

testPage("inside: a program that is stuck can be stopped", "inside/?device=cpu", async (page) => {
  for (const source of [
    "await new Promise(() => {});",
    "const spin = () => Promise.resolve().then(spin); await spin();",
  ]) {
    await outcome(page);
    await page.fill("#source", source);
    await press(page, "#run");
    await press(page, "#stop");
    assert.equal(await outcome(page), "The program was stopped.");
  }
  assert.match(await run(page, "await new Promise(() => setTimeout(() => { throw new Error('late'); }));"), /late/);
  assert.equal(await run(page, "console.log(torch.ones([2]).sum(), { shape: [1, 2], text: 'a,b' });"), "");
  assert.equal(await text(page, "#output"), 'tensor(2.) {"shape": [1, 2], "text": "a,b"}');
});

testPage("inside: the keyboard moves through the steps", "inside/?device=cpu&preset=storage", async (page) => {
  assert.equal(await outcome(page), "");
  /** @type {(selector: string, key: string) => Promise<string>} */
  const stepAfter = async (selector, key) => {
    await press(page, selector, key);
    assert.equal(await text(page, "[aria-selected=true] code"), await text(page, "#step-name"));
    return text(page, "#place");
  };
  assert.equal(await stepAfter("#steps", "ArrowDown"), "contiguous 7 of 7");
  assert.equal(await stepAfter("#steps", "Home"), "arange 1 of 7");
  assert.equal(await stepAfter("#position", "ArrowRight"), "view 2 of 7");
  await page.locator("#timeline").click({ position: { x: 0, y: 30 } });
  assert.equal(await text(page, "#step-name"), "arange");

  await page.clock.install();
  await press(page, "#play");
  await page.clock.runFor(60_000);
  assert.deepEqual([await text(page, "#place"), await text(page, "#play")], ["contiguous 7 of 7", "Play"]);
});

testPage("inside: names are text, and no WebGPU is needed", "inside/", async (page) => {
  await withoutWebGpu(page);
  const source = `const name = ${JSON.stringify(MARKUP)};
class Odd extends torch.autograd.Function {
  static name = name;
  static forward = (_, x) => x.clone();
  static backward = (_, gradient) => gradient;
}
torch.profiler.mark(name);
const x = torch.ones([2], { requiresGrad: true });
torch.profiler.recordFunction(name, () => x.neg());
Odd.apply(x).sum().backward();
console.log(name);
throw new Error(name);`;
  assert.equal(await run(page, source), `Line 12: ${MARKUP}`);
  await choose(page, `${MARKUP}Backward`);
  for (const place of ["#coloured", "#output", "#step-name", "#floors", "#sections", "#graph", "#table", "#place"]) {
    assert.ok((await page.textContent(place))?.includes(MARKUP), place);
  }
});
