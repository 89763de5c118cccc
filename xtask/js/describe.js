// Prints the op table, as JSON, of the wasm file given: one built with the feature `__describe`, before wasm-bindgen.

import { readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";

// A quick build has relaxed SIMD, which Node 20 keeps behind a flag.
if (process.versions.node.startsWith("20.")) setFlagsFromString("--experimental-wasm-relaxed-simd");

const module = new WebAssembly.Module(readFileSync(String(process.argv[2])));

const memory = new WebAssembly.Memory({ initial: 1024, maximum: 65536, shared: true });

// Describing calls nothing outside the module, so the functions that it imports need only exist.
/** @type {Record<string, WebAssembly.ModuleImports>} */
const imports = {};
for (const { module: owner, name, kind } of WebAssembly.Module.imports(module)) {
  const refuse = () => {
    throw new Error(`describing the table called ${name}`);
  };
  (imports[owner] ??= {})[name] = kind === "memory" ? memory : refuse;
}

const { exports } = new WebAssembly.Instance(module, imports);
const { memory: own, cresset_describe } =
  /** @type {{ memory?: WebAssembly.Memory, cresset_describe: () => number }} */ (exports);
const address = cresset_describe();
const bytes = new Uint8Array((own ?? memory).buffer, address);
process.stdout.write(bytes.slice(0, bytes.indexOf(0)));
