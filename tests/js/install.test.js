// Installs the packed tarball in a fresh project for each setting of `tests/install`, and trains there.
//
// `SETTINGS` is a pattern for their names. Without it, those run that are cheap enough for every change.

import { test } from "node:test";
import { declarations } from "../install/declarations.js";
import { pack, Project } from "../install/project.js";
import { settings } from "../install/settings.js";
import { devices } from "./chromium.js";

const { SETTINGS } = process.env;

await test("the tarball", async (suite) => {
  const tarball = pack(suite);
  for (const { name, tools = [], inCi, inChromium, run } of [...declarations, ...settings]) {
    const isWanted = SETTINGS === undefined ? inCi : new RegExp(SETTINGS).test(name);
    if (!isWanted || (inChromium && devices.length === 0)) continue;
    await suite.test(name, async (context) => {
      await run(new Project(context, tarball, tools));
    });
  }
});
