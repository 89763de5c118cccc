// Drives every demo, with one build of the site and one Chromium. Each file of `demos/` also runs on its own.

import { readdirSync } from "node:fs";
import { test } from "node:test";

const files = readdirSync(new URL("demos", import.meta.url)).filter((file) => file.endsWith(".test.js"));
const loading = Promise.all(files.map((file) => import(`./demos/${file}`)));
// Chromium is closed as soon as no test is waiting, so one waits for the files.
await test("the site builds, and the demos' tests load", async () => {
  await loading;
});
