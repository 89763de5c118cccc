// The demo "Your model".

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import * as torch from "cresset";
import { unzipSync, zipSync } from "fflate";
import { devices, MARKUP, outcome, press, testPage } from "./site.js";

/** @import { Page } from "playwright-core" */

/** @param {string} name */
const exported = (name) => readFileSync(new URL(`../../export/${name}.pt2`, import.meta.url));

/** @type {(page: Page, name: string, contents: Uint8Array | string, mimeType?: string) => Promise<string>} */
async function choose(page, name, contents, mimeType = "application/octet-stream") {
  await page.setInputFiles("#files", { name, mimeType, buffer: Buffer.from(contents) });
  return outcome(page);
}

/** A model with markup in the names of an output and a parameter. */
function markedUp() {
  const records = unzipSync(exported("samples/language"));
  for (const [name, data] of Object.entries(records).filter(([name]) => name.endsWith(".json"))) {
    records[name] = Buffer.from(
      Buffer.from(data)
        .toString()
        .replace(/logits|(?<=norm\.)bias/g, MARKUP),
    );
  }
  return zipSync(records, { level: 0 });
}

for (const device of devices) {
  testPage(`model, ${device}: it runs a file on a picture`, `model/?device=${device}`, async (page) => {
    const statistics = async () => (await page.locator("#outputs dd").allInnerTexts()).map(Number);
    assert.equal(await outcome(page), "");
    assert.equal(await page.innerText("#inputs h3"), "picture float32 [1, 3, ?, ?]");
    assert.equal(await page.innerText("#outputs h3"), "edges float32 [1, 3, 320, 512]");
    assert.equal(await page.locator("canvas").count(), 2);
    assert.ok(Number((await statistics())[2]) > 0.9);

    // A picture of one colour has no edges.
    const plain = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><path d="M0 0h9v9H0z"/></svg>';
    await page.getByLabel("Dimension 2").fill("16");
    assert.equal(await choose(page, "black.svg", plain, "image/svg+xml"), "");
    assert.equal(await page.innerText("#outputs h3"), "edges float32 [1, 3, 16, 512]");
    assert.deepEqual(await statistics(), [0, 0, 0]);
  });
}

testPage("model: names stay text, and inputs may be nested", "model/?device=cpu", async (page) => {
  await outcome(page);
  assert.equal(await choose(page, "language.pt2", exported("samples/language")), "");
  assert.equal(await choose(page, `${MARKUP}.pt2`, markedUp()), "");
  assert.equal(await page.innerText("#name"), `${MARKUP}.pt2`);
  assert.ok((await page.innerText("#members")).includes(`norm.${MARKUP}\t[4]\tfloat32\tparameter`));
  assert.deepEqual(await page.locator("#inputs h3, #outputs h3").allInnerTexts(), [
    ...["input_ids int64 [?, ?]", "mask bool [?, ?]", "scale fixed at 0.5"],
    ...[`${MARKUP} float32 [6, 7]`, "more[0] int64 [6]", "more[1] null", "more[2] 3"],
  ]);
  await page.getByLabel("Dimension 1").first().fill("10");
  await press(page, ".primary");
  assert.match(await outcome(page), /input_ids has shape \[2, 10\], but was exported for/);

  assert.equal(await choose(page, "nested.pt2", exported("samples/nested")), "");
  await page.getByLabel("Filled with").nth(1).selectOption("ones");
  await page.getByLabel("Filled with").nth(2).selectOption("count");
  await page.getByLabel("Value").fill("5");
  await press(page, ".primary");
  assert.equal(await outcome(page), "");
  assert.equal(await page.locator("#outputs pre").last().innerText(), "tensor([10., 11.])");

  await torch.init();
  const classifier = (await torch.export.load(exported("samples/classifier"))).module();
  const best = classifier
    .forward(torch.ones([1, 3, 8, 8]))
    .argmax()
    .itemSync();
  assert.equal(await choose(page, "classifier.pt2", exported("samples/classifier")), "");
  await page.getByLabel("Filled with").selectOption("ones");
  await page.getByLabel("Dimension 0").fill("1");
  assert.equal(
    await choose(page, "labels.txt", [0, 1, 2, 3].map((at) => `${MARKUP}${at}`).join("\n"), "text/plain"),
    "",
  );
  assert.equal(await page.locator("#outputs td").first().innerText(), `${MARKUP}${best}`);
});

testPage("model: a bad file gets an error, and the last model stays", "model/?device=cpu", async (page) => {
  await outcome(page);
  assert.match(await choose(page, "lacking.pt2", exported("refused/lacking")), /lacking\.pt2.*linalg_inv/);
  assert.match(await choose(page, "notes.pt2", "not an archive"), /notes\.pt2/);
  assert.match(await choose(page, "broken.png", "not a picture", "image/png"), /broken\.png is not a picture/);
  await press(page, ".primary");
  assert.equal(await outcome(page), "");
  assert.equal(await page.innerText("#name"), "edges.pt2");
});

testPage("model: files that are dropped during a run all wait their turn", "model/?device=cpu", async (page) => {
  await outcome(page);
  await page.evaluate(
    (bytes) => {
      for (const name of ["first.pt2", "second.pt2", "third.pt2"]) {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
        document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
      }
    },
    [...exported("samples/classifier")],
  );
  assert.equal(await outcome(page), "");
  assert.equal(await page.innerText("#name"), "third.pt2");
});
