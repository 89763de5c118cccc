// Holds the package to PyTorch's answers in `tests/fixtures`, one test for each family. See `docs/testing.md`.

import { families, read } from "../fixtures/answers.js";
import { check } from "../fixtures/check.js";
import { select } from "../fixtures/select.js";
import { ok, test } from "../harness.js";

for (const family of await families()) {
  test(`PyTorch's answers for ${family}`, async ({ device }) => {
    const cases = select(await read(family), device);
    const failures = [];
    for (const testCase of cases) {
      const failure = await check(testCase, device);
      if (failure) failures.push(`${testCase.call}\n    ${failure}`);
    }
    ok(failures.length === 0, `${failures.length} of ${cases.length} cases fail:\n${failures.join("\n")}`);
  });
}
