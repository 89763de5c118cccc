// A page that trains, or has a worker do so.

import { train } from "./step.js";

if (location.search === "?worker") new Worker(new URL("./main.js", import.meta.url), { type: "module" });
else void train();
