/** A mistake in how hookonce is set up or called. The message names the fix, and never a secret. */
export class ConfigError extends Error {
  static {
    ConfigError.prototype.name = "ConfigError";
  }
}

/** The database failed during an operator's call or a drain. `receive` gives `unavailable` instead. */
export class StoreError extends Error {
  static {
    StoreError.prototype.name = "StoreError";
  }
}

/** Throw it from a handler to wait for something that has not come yet. It uses no attempt. */
export class Defer extends Error {
  static {
    Defer.prototype.name = "Defer";
  }

  /** How long to wait, or `null` for the inbox's own backoff. */
  readonly seconds: number | null;

  constructor(seconds: number | null = null) {
    super("not yet");
    if (seconds !== null && !(Number.isFinite(seconds) && seconds >= 0)) {
      throw new ConfigError("Defer takes a number of seconds, zero or more: new Defer(30)");
    }
    this.seconds = seconds;
  }
}

/** Throw it from a handler to give up on an event at once. `why` is stored, and not logged. */
export class Discard extends Error {
  static {
    Discard.prototype.name = "Discard";
  }

  readonly why: string;

  constructor(why: string) {
    super(why);
    this.why = this.message;
  }
}
