// Prints the op table, as JSON, of the wasm file given: one built with the feature `__describe`, before wasm-bindgen.

import { readFileSync } from "node:fs";

const module = new WebAssembly.Module(readFileSync(String(process.argv[2])));

// Describing calls nothing outside the module, so its imports need only exist.
/** @type {Record<string, WebAssembly.ModuleImports>} */
const imports = {};
for (const { module: owner, name } of WebAssembly.Module.imports(module)) {
  (imports[owner] ??= {})[name] = () => {
    throw new Error(`describing the table called ${name}`);
  };
}

const { exports } = new WebAssembly.Instance(module, imports);
const { memory, cresset_describe } = /** @type {{ memory: WebAssembly.Memory, cresset_describe: () => number }} */ (
  exports
);
const address = cresset_describe();
const bytes = new Uint8Array(memory.buffer, address);
process.stdout.write(bytes.subarray(0, bytes.indexOf(0)));
