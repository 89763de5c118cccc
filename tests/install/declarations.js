// What the tarball declares: its types, in each kind of TypeScript project, and its package.json.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import ts from "typescript";

/** @typedef {import("./project.js").Project} Project */

/** @param {string} file */
function mentionsAny(file) {
  /** @type {(node: ts.Node) => boolean | undefined} */
  const search = (node) => node.kind === ts.SyntaxKind.AnyKeyword || ts.forEachChild(node, search);
  return search(ts.createSourceFile(file, readFileSync(file, "utf8"), ts.ScriptTarget.Latest));
}

/**
 * Compiles the training step, and checks the package's declarations with it.
 * @param {Project} project
 * @param {string[]} environment The compiler's flags that say which globals there are.
 */
function compile(project, environment) {
  const flags = "--strict --module nodenext --target es2022 --checkJs --noEmit --listFiles".split(" ");
  const listed = project.node([resolve("node_modules/typescript/bin/tsc"), ...flags, ...environment, "step.js"]);
  const declarations = listed.split(/\r?\n/).filter((file) => file.includes("node_modules/cresset/"));
  assert.ok(declarations.length > 0);
  assert.deepEqual(declarations.filter(mentionsAny), []);
}

/** @type {import("./settings.js").Setting[]} */
export const declarations = [
  {
    name: "TypeScript, for a page and for Node without the DOM, free of any",
    inCi: true,
    run(project) {
      compile(project, ["--lib", "es2022,dom"]);
      compile(project, ["--lib", "es2022", "--types", "node", "--typeRoots", resolve("node_modules/@types")]);
    },
  },
  {
    name: "publint and Are the Types Wrong",
    tools: ["publint@0.3.25", "@arethetypeswrong/cli@0.18.5"],
    run(project) {
      assert.match(project.node(["node_modules/publint/src/cli.js", project.tarball, "--strict"]), /All good/);
      // The package is an ES module, which `require` loads only from Node 20.19.
      project.node(["node_modules/@arethetypeswrong/cli/dist/index.js", project.tarball, "--profile", "esm-only"]);
    },
  },
];
