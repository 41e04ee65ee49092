import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { until } from "./waiting.mjs";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** A child that ends with the test, and the lines that it prints. */
export function start(t, command, args, options) {
  const child = spawn(command, args, { cwd: ROOT, ...options });
  const lines = [];
  let errors = "";
  let over = false;
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  child.stderr.on("data", (text) => {
    errors += text;
  });
  const ended = once(child, "close").then(([code, signal]) => {
    over = true;
    return signal ?? code;
  });
  t.after(() => child.kill("SIGKILL") && ended);

  const printed = (wanted) =>
    until(() => {
      if (lines.includes(wanted)) return true;
      if (over) throw new Error(`ended without printing "${wanted}":\n${lines.join("\n")}\n${errors}`);
    });
  return Object.assign(child, { lines, ended, printed, errors: () => errors });
}

/** Runs a module's text, with an open `inbox`, `alkax` and `delivery` in scope. */
export function startScript(t, url, options, script) {
  const prelude = `
    import { Inbox } from "hookonce";
    import { alkax, delivery } from "./bindings-node/test/alkax.mjs";
    const inbox = new Inbox(${JSON.stringify(url)}, ${JSON.stringify(options)});`;
  return start(t, process.execPath, ["--input-type=module", "--eval", prelude + script]);
}
