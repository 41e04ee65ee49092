// Builds the package: the native module, then the TypeScript.
//
//   (no flag)   the whole workspace in Cargo's dev profile, or in the one that PROFILE names
//   --release   what a tarball holds
//   --prepare   the same, if another project is installing this one from git or a folder
import { execFileSync, execSync } from "node:child_process";
import { copyFileSync, existsSync, realpathSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const here = dirname(fileURLToPath(import.meta.url));
const root = dirname(here);
const tsc = join(root, "node_modules", "typescript", "bin", "tsc");
const flag = process.argv[2];

// npm also runs `prepare` after a developer's own `npm ci`, whose project is this one.
if (flag === "--prepare" && realpathSync(process.env.npm_config_local_prefix ?? root) === root)
  process.exit();

if (!existsSync(tsc)) installDevDependencies();
buildNative(flag ? ["--release", "--locked", "--package", "hookonce-node"] : developerFlags());
// tsc leaves the output of a source file that is gone, and it would be packed.
if (flag) rmSync(join(here, "dist"), { recursive: true, force: true });
execFileSync(process.execPath, [tsc], { cwd: root, stdio: "inherit" });

/** For a fresh clone. The npm that runs this script passes its own options on, and its output is its result. */
function installDevDependencies() {
  const options =
    "--include=dev --include=optional --no-dry-run --no-global --ignore-scripts --no-audit --no-fund";
  execSync(`npm ci ${options}`, { cwd: root, stdio: ["ignore", process.stderr, "inherit"] });
}

function developerFlags() {
  return ["--workspace", "--profile", process.env.PROFILE || "dev"];
}

function buildNative(flags) {
  const library = cargo(["build", "--message-format=json-render-diagnostics", ...flags])
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .find((message) => message.target?.name === "hookonce_node")
    .filenames.find((name) => /\.(so|dylib|dll)$/.test(name));
  // A rename leaves the old file whole for the processes that have it loaded.
  const staged = join(here, `${process.pid}.node`);
  copyFileSync(library, staged);
  renameSync(staged, join(here, "hookonce.node"));
}

function cargo(args) {
  try {
    const stdio = ["ignore", "pipe", "inherit"];
    return execFileSync("cargo", args, { cwd: root, encoding: "utf8", maxBuffer: Infinity, stdio });
  } catch (error) {
    if (error.code === "ENOENT") console.error("Building hookonce needs Rust: see https://rustup.rs.");
    process.exit(error.status ?? 1);
  }
}
