// Checks every exported model in a folder, in Node: `node tests/export/check.js FOLDER [PATTERN]`.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as torch from "cresset";
import { agrees } from "./answers.js";

const [folder = ".", pattern = ""] = process.argv.slice(2);
const recorded = readdirSync(folder).filter((file) => file.endsWith(".pt"));
const names = recorded.map((file) => file.slice(0, -".pt".length)).filter((name) => new RegExp(pattern).test(name));

await torch.init();
let passed = 0;
for (const name of names) {
  try {
    console.log(`ok     ${name}: ${(await agrees(join(folder, name), "cpu")).toExponential(1)}`);
    passed++;
  } catch (error) {
    console.log(`FAILED ${name}: ${String(error)}`);
  }
}
console.log(`${passed} of ${names.length} models agree with PyTorch`);
process.exitCode = passed > 0 && passed === names.length ? 0 : 1;
