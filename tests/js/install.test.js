// Installs the packed package in an empty folder, and uses it there from JavaScript and from TypeScript.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { temporaryFolder } from "./temporary.js";

const PROGRAM = `
import * as torch from "cresset";
await torch.init();
const x = torch.tensor([1, 2, 3], { requiresGrad: true });
x.mul(x).sum().backward();
console.log(JSON.stringify(await x.grad?.tolist()));
`;

await test("the tarball works in an empty folder", (context) => {
  const folder = temporaryFolder(context);
  const run = (/** @type {string} */ command, cwd = folder) => execSync(command, { cwd, encoding: "utf8" }).trim();

  const tarball = run(`npm pack --silent --ignore-scripts --pack-destination "${folder}"`, ".");
  writeFileSync(join(folder, "package.json"), `{ "type": "module" }`);
  writeFileSync(join(folder, "main.ts"), PROGRAM);
  run(`npm install --silent --offline ./${tarball}`);
  run(`node "${resolve("node_modules/typescript/bin/tsc")}" --strict --module nodenext --target es2022 main.ts`);
  assert.equal(run("node main.js"), "[2,4,6]");
});
