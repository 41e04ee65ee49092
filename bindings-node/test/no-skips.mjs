// A reporter for node:test. CI installs all that tests need, so there a skip is a test that went missing,
// unless the outside test data beside the checkout is absent.
import { existsSync } from "node:fs";

const strict = process.env.CI === "true" && existsSync(new URL("../../../shared", import.meta.url));

export default async function* reportSkips(events) {
  for await (const { type, data } of events) {
    if (!strict || type !== "test:pass" || data.skip === undefined) continue;
    process.exitCode = 1;
    yield `skipped in CI: ${data.name} (${data.skip})\n`;
  }
}
