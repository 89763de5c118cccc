// The files of cases, for the runners.

import { readdirSync } from "node:fs";

export const files = readdirSync(new URL("cases", import.meta.url)).filter((file) => file.endsWith(".js"));
