// Folders that last as long as a test.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** @param {import("node:test").TestContext} context */
export function temporaryFolder(context) {
  const folder = mkdtempSync(join(tmpdir(), "cresset-"));
  context.after(() => rmSync(folder, { recursive: true }));
  return folder;
}
