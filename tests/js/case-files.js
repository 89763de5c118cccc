// The files of cases, for the runners: all, or those whose name matches the pattern in `FILES`.

import { readdirSync } from "node:fs";

const wanted = new RegExp(process.env.FILES ?? "");

export const caseFiles = readdirSync(new URL("cases", import.meta.url)).filter(
  (file) => file.endsWith(".js") && wanted.test(file),
);
