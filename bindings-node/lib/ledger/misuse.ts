import { ConfigError } from "../errors";

export function insideTransaction(): ConfigError {
  return new ConfigError(
    "a transaction is already open, so the ledger's commit would not be one: call this outside it, or use " +
      "once(tx, event, action)",
  );
}

export function asyncAction(): ConfigError {
  return new ConfigError("better-sqlite3's transactions cannot span an await: the action must not be async");
}
