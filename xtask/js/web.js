// Builds the site. `--out FOLDER` leaves it there, and `--port PORT` serves it until it is interrupted.

import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { build } from "vite";
import { serveSite } from "./server.js";

const { out, port } = parseArgs({ options: { out: { type: "string" }, port: { type: "string" } } }).values;
const outDir = resolve(out ?? "target/site");

// A folder that the user names may hold other files.
await build({ root: "web", build: { outDir, emptyOutDir: out === undefined } });
console.log(`The site is ${port ? `at ${(await serveSite(outDir, Number(port))).origin}/web/` : `in ${outDir}`}`);
