// Runs the JavaScript in the README and docs/, and checks their links. Their Rust runs as doctests of `src/lib.rs`.
//
// A page's `js` blocks run in Chromium, and its `js node` blocks in Node. Each block sees what the earlier ones of its
// kind declared, and may declare a name anew.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { devices, openPage } from "./chromium.js";
import { temporaryFolder } from "./temporary.js";

/** What a snippet may take the reader to have already. */
const GIVEN = `
  await torch.init();
  const [nn, F] = [torch.nn, torch.nn.functional];
  const model = new nn.Sequential(new nn.Linear(64, 64), new nn.ReLU(), new nn.Linear(64, 2));
  const optimizer = new torch.optim.Adam(model.parameters());
  const [x, y, ids] = [torch.randn([8, 64]), torch.randint(2, [8]), torch.arange(8)];
  const { weight, bias } = new nn.Linear(64, 64);`;
/** The samples that stand for the reader's files. */
const FILES = {
  "model.safetensors": "tests/files/saved/flat.safetensors",
  "model.pt2": "tests/export/samples/classifier.pt2",
};
const IMPORT = /^import .*$/gm;

const docs = readdirSync("docs").filter((file) => file.endsWith(".md"));
const pages = ["README.md", ...docs.map((file) => `docs/${file}`)].map((path) => ({
  path,
  text: readFileSync(path, "utf8"),
}));

/**
 * @param {string} text
 * @param {string} tag What follows the fence.
 */
function blocksOf(text, tag) {
  const blocks = text.matchAll(/^ *```(.*)\r?\n([^]*?)^ *```/gm);
  return [...blocks].filter((block) => block[1] === tag).map((block) => String(block[2]));
}

/**
 * One module, in which each block is a scope inside the one before.
 * @param {string[]} blocks
 */
function programOf(blocks, start = "") {
  const body = [start + GIVEN, ...blocks].join("\n{\n") + "}".repeat(blocks.length);
  const imports = (body.match(IMPORT) ?? []).filter((line) => !line.startsWith("import * as torch"));
  return [`import * as torch from "cresset";`, ...new Set(imports), body.replace(IMPORT, "")].join("\n");
}

await test("the README lists every page, and every link leads to a file", () => {
  const linksOf = (/** @type {{ path: string, text: string }} */ { path, text }) =>
    [...text.replace(/```[^]*?```|`.*?`/g, "").matchAll(/(?:\]\(|src=")(?!https?:)([^)#"]+)/g)].map((link) =>
      join(dirname(path), String(link[1])),
    );
  assert.deepEqual(
    pages.flatMap(linksOf).filter((file) => !existsSync(file)),
    [],
  );
  const listed = pages.slice(0, 1).flatMap(linksOf);
  assert.deepEqual(
    docs.filter((file) => !listed.includes(join("docs", file))),
    [],
  );
});

await test("every page with Rust in it is among the doctests", () => {
  const crate = readFileSync("src/lib.rs", "utf8");
  const paths = pages.filter(({ text }) => blocksOf(text, "rust").length > 0).map(({ path }) => path);
  assert.deepEqual(
    paths.filter((path) => !crate.includes(`include_str!("../${path}")`)),
    [],
  );
});

for (const { path, text } of pages) {
  const blocks = blocksOf(text, "js node");
  if (blocks.length === 0) continue;
  await test(`${path} in Node`, (context) => {
    const folder = temporaryFolder(context);
    for (const [name, sample] of Object.entries(FILES)) copyFileSync(sample, join(folder, name));
    const input = programOf(blocks, `process.chdir(${JSON.stringify(folder)});`);
    execFileSync(process.execPath, ["--input-type=module"], { input });
  });
}

await test("in Chromium", { skip: devices.length === 0 }, async (suite) => {
  const device = devices.includes("gpu") ? "gpu" : "cpu";
  const { page, complaints } = await openPage(suite, device);
  await page.route(
    ({ hostname }) => hostname !== "127.0.0.1",
    (route) => route.abort(),
  );
  for (const [name, path] of Object.entries(FILES)) await page.route(`**/${name}`, (route) => route.fulfill({ path }));

  for (const { path, text } of pages) {
    const blocks = blocksOf(text, "js");
    if (blocks.length === 0) continue;
    await suite.test(path, async () => {
      complaints.length = 0;
      const body = programOf(blocks).replaceAll(`"gpu"`, `"${device}"`);
      await page.route(`**/${path}.js`, (route) => route.fulfill({ body, contentType: "text/javascript" }));
      await page.evaluate(`import("/${path}.js").then(() => null)`);
      assert.deepEqual(complaints, []);
    });
  }
});
