// cresset in Node, run as the native contestants are: `node benches/web/node.js JOB` prints one measurement.

import { measure } from "./measure.js";

/** @type {(text: string) => import("./measure.js").Job} */
const parse = JSON.parse;

console.log(JSON.stringify(await measure(() => import("./cresset.js"), parse(process.argv[2] ?? ""))));
