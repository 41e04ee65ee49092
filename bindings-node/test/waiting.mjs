import { setTimeout } from "node:timers/promises";

const PATIENCE_MS = 60_000;

/** Polls until `condition` gives something truthy, and gives that. */
export async function until(condition) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const result = await condition();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`never came true: ${condition}`);
    await setTimeout(10);
  }
}

/** A promise with its `open` function. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(opened, { open });
}
