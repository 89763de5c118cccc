// Installs the packed package in an empty folder, and uses it there from JavaScript and from TypeScript.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import ts from "typescript";
import { temporaryFolder } from "./temporary.js";

const PROGRAM = `
import * as torch from "cresset";
await torch.init();
const x = torch.tensor([1, 2, 3], { requiresGrad: true });
x.mul(x).sum().backward();
console.log(JSON.stringify(await x.grad?.tolist()));
`;

/** @param {string} file */
function mentionsAny(file) {
  /** @type {(node: ts.Node) => boolean | undefined} */
  const search = (node) => node.kind === ts.SyntaxKind.AnyKeyword || ts.forEachChild(node, search);
  return search(ts.createSourceFile(file, readFileSync(file, "utf8"), ts.ScriptTarget.Latest));
}

await test("the tarball works in an empty folder, and its types are free of any", (context) => {
  const folder = temporaryFolder(context);
  const run = (/** @type {string} */ command, cwd = folder) => execSync(command, { cwd, encoding: "utf8" }).trim();

  const tarball = run(`npm pack --silent --ignore-scripts --pack-destination "${folder}"`, ".");
  writeFileSync(join(folder, "package.json"), `{ "type": "module" }`);
  writeFileSync(join(folder, "main.ts"), PROGRAM);
  run(`npm install --silent --offline ./${tarball}`);
  const tsc = `node "${resolve("node_modules/typescript/bin/tsc")}"`;
  const checked = run(`${tsc} --strict --module nodenext --target es2022 --listFiles main.ts`).split(/\r?\n/);
  assert.equal(run("node main.js"), "[2,4,6]");

  const declarations = checked.filter((file) => file.includes("node_modules/cresset/"));
  assert.ok(declarations.length > 0);
  assert.deepEqual(declarations.filter(mentionsAny), []);
});
