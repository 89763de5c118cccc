// Drives every demo, with one build of the site and one Chromium. Each file of `demos/` also runs on its own.

import { readdirSync } from "node:fs";

for (const file of readdirSync(new URL("demos", import.meta.url))) {
  if (file.endsWith(".test.js")) await import(`./demos/${file}`);
}
