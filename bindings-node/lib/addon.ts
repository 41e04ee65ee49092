/** Finds and loads the native module. */
export function loadAddon(): unknown {
  try {
    return require("../hookonce.node");
  } catch (cause) {
    throw new Error(
      `hookonce has no native module that loads on ${process.platform}-${process.arch}. ` +
        "Install it again on this platform, with Rust present and install scripts allowed; in a checkout, " +
        "run `npm run build:dev`. A bundler must leave the package external " +
        '(Next.js: `serverExternalPackages: ["hookonce"]`).',
      { cause },
    );
  }
}
