/**
 * The ledger: an event's receipt and its business action in the application's own transaction.
 *
 * Rust writes the SQL and decides what the answers mean. `call` passes its steps on, `database` finds the
 * driver, and each other file here knows one library.
 */

import { ConfigError, Discard } from "../errors";
import { describeFailure } from "../failure";
import { defaultLogger, type Logger, log, loggerRule } from "../logger";
import { native } from "../native/native";
import type { EventData, Handle, RunResult } from "../native/types";
import { callable, check, checkOptions, flag, number, type Rules, refuseSurplus, text } from "../options";
import { type RequestBody, requestBytes } from "../source/body";
import { Event, eventData } from "../source/event";
import type { RequestHeaders } from "../source/headers";
import {
  JUDGE_RULES,
  type JudgeOptions,
  keyringOf,
  pickHeaders,
  Source,
  sourceHandle,
  usualReply,
} from "../source/source";
import { type ReceiveVerdict, toVerdict, unpackVerdict } from "../source/verdict";
import { isDatabase } from "./better-sqlite3";
import { type AnyAction, Call } from "./call";
import { type Database, toDatabase } from "./database";
import type { Dialect, Driver } from "./driver";

export interface LedgerOptions {
  /** Part of a receipt's key: an event gets one action in a scope. By default `"default"`. */
  scope?: string | undefined;
  /** Seconds to wait for a connection or a lock. By default four fifths of the sender's timeout, at most 5. */
  storeTimeout?: number | undefined;
  /** Gets the exception behind an `unavailable`, and the event if its action threw it. */
  onError?: ((error: unknown, event: Event | null) => unknown) | undefined;
  logger?: Logger | undefined;
}

export interface LatestOptions {
  /** Skips the action if a later event of the subject has had its action. It needs a second table. */
  latest?: boolean | undefined;
}

export interface PruneOptions {
  /** Its profile says for how long receipts must be kept. */
  source: Source;
  /** Unix seconds. */
  before: number;
}

/** What a ledger takes, such that TypeScript can tell the type of an action's `tx`. */
type Connectable<Tx> =
  | Driver<Tx>
  // pg's pool. Its `connect` is overloaded, and only the last form is inferred from.
  | {
      totalCount: number;
      connect(callback: (error: never, client: Tx | undefined, done: never) => void): void;
    }
  // mysql2's pools, with promises and with callbacks.
  | { getConnection(): Promise<Tx> }
  | { promise(): { getConnection(): Promise<Tx> } }
  // Knex.
  | { transactionProvider(): () => Promise<Tx> }
  // better-sqlite3.
  | (Tx & { inTransaction: boolean })
  | ((() => Tx | Promise<Tx>) & { transactionProvider?: never });

/** With better-sqlite3, `once` must finish inside the caller's synchronous transaction. */
type Ran<Tx> = Tx extends { inTransaction: boolean; pragma: unknown } ? boolean : Promise<boolean>;

const LEDGER_RULES: Rules<LedgerOptions> = {
  scope: text,
  storeTimeout: number,
  onError: callable,
  logger: loggerRule,
};

const LATEST_RULES: Rules<LatestOptions> = { latest: flag };

const RECEIVE_RULES: Rules<JudgeOptions & LatestOptions> = { ...JUDGE_RULES, ...LATEST_RULES };

const PRUNE_RULES: Rules<PruneOptions> = {
  source: { expected: "the Source itself", test: (value) => value instanceof Source },
  before: number,
};

/** @internal */
export let ledgerLogger: (ledger: Ledger<unknown>) => Logger;

/** Commits an event's receipt and its action together, in the application's own database. */
export class Ledger<Tx = unknown> {
  readonly #handle: Handle<"Ledger">;
  readonly #database: Database;
  readonly #logger: Logger;
  readonly #onError: LedgerOptions["onError"];

  static {
    ledgerLogger = (ledger) => ledger.#logger;
  }

  /**
   * @param db A pool of `pg` or `mysql2`, a better-sqlite3 database, Knex, a function that opens a connection
   * (which the ledger closes), or a `Driver`.
   */
  constructor(db: Connectable<Tx>, options?: LedgerOptions) {
    refuseSurplus("Ledger", 2, arguments);
    const { scope, storeTimeout, onError, logger } = checkOptions("Ledger", options, LEDGER_RULES);
    this.#handle = native.createLedger(scope, storeTimeout);
    this.#database = toDatabase(db);
    this.#logger = logger ?? defaultLogger;
    this.#onError = onError;
  }

  /** The statement that `install` runs, for a migration. With `latest`, the one for the second table. */
  static schema(dialect: Dialect, options?: LatestOptions): string {
    refuseSurplus("Ledger.schema", 2, arguments);
    return native.ledgerSchema(String(dialect), isLatest("Ledger.schema", options));
  }

  /** Judges a delivery and runs the action for each new event. A failure gives `unavailable`. */
  async receive(
    source: Source,
    body: RequestBody,
    headers: RequestHeaders,
    action: (event: Event, tx: Tx) => unknown,
    options?: JudgeOptions & LatestOptions,
  ): Promise<ReceiveVerdict> {
    refuseSurplus("receive", 5, arguments);
    const settings = options == null ? undefined : checkOptions("receive", options, RECEIVE_RULES);
    let from = sourceHandle(source);
    let bytes = requestBytes(body, headers);
    const picked = pickHeaders(source, headers);
    const keyring = keyringOf(source);
    if (keyring && bytes.length <= source.maxBody) {
      // The caller may reuse its buffer during the wait.
      bytes = Buffer.from(bytes);
      from = await keyring.awaited(bytes, picked, settings);
    }
    const run = native.ledgerReceive(this.#handle, from, bytes, picked, settings, settings?.latest ?? false);
    const call = this.#call("receive", run, action);
    const { verdict } = (await call.transact(this.#database)) as RunResult & { kind: "Verdict" };
    if (Array.isArray(verdict)) return unpackVerdict("accepted", ...verdict, usualReply(source));
    try {
      const caught = verdict.kind === "unavailable" ? call.caught : undefined;
      if (caught && !(caught.error instanceof Discard)) await this.#onError?.(caught.error, caught.event);
    } catch (error) {
      log(this.#logger, { level: "error", text: `onError threw ${describeFailure(error)}` });
    }
    return toVerdict(verdict);
  }

  /** Runs the action in a new transaction and commits, unless it has run before. Says whether it ran. */
  async handle<Given extends Event>(
    event: Given,
    action: (event: Given, tx: Tx) => unknown,
    options?: LatestOptions,
  ): Promise<boolean> {
    refuseSurplus("handle", 3, arguments);
    const run = native.ledgerHandle(this.#handle, ...dataOf("handle", event), isLatest("handle", options));
    return ran(await this.#call("handle", run, action, event).transact(this.#database));
  }

  /** `handle`, inside the open transaction `tx`. The caller commits. With better-sqlite3 it gives no promise. */
  once<Own, Given extends Event>(
    tx: Own,
    event: Given,
    action: (event: Given, tx: Own) => unknown,
    options?: LatestOptions,
  ): Ran<Own> {
    try {
      refuseSurplus("once", 4, arguments);
      const run = native.ledgerOnce(this.#handle, ...dataOf("once", event), isLatest("once", options));
      const call = this.#call("once", run, action, event);
      const result = call.join(this.#database.connector(tx), tx);
      return (result instanceof Promise ? result.then(ran) : ran(result)) as Ran<Own>;
    } catch (error) {
      if (isDatabase(Object(tx))) throw error;
      return Promise.reject(error) as Ran<Own>;
    }
  }

  /** Makes the missing tables, with `latest` the second too. Any number of processes may call it at once. */
  async install(options?: LatestOptions): Promise<void> {
    refuseSurplus("install", 1, arguments);
    const run = native.ledgerInstall(this.#handle, isLatest("install", options));
    await new Call(run, this.#logger).transact(this.#database);
  }

  /** Removes this scope's receipts of a source from before a time, and gives their number. */
  async prune(options: PruneOptions): Promise<number> {
    refuseSurplus("prune", 1, arguments);
    const { source, before } = checkOptions("prune", options, PRUNE_RULES);
    const run = native.ledgerPrune(this.#handle, sourceHandle(source as Source), before);
    return ((await new Call(run, this.#logger).transact(this.#database)) as RunResult & { kind: "Pruned" })
      .count;
  }

  #call(owner: string, run: Handle<"Run">, action: AnyAction, event?: Event): Call {
    check(owner, "the action", action, callable);
    return new Call(run, this.#logger, action, event);
  }
}

function dataOf(owner: string, event: Event): [EventData, Handle<"Source"> | undefined] {
  if (event instanceof Event) return [eventData(event), eventData(event).judgedBy];
  throw new ConfigError(`${owner} takes the event of a verdict or of a handler`);
}

function isLatest(owner: string, options: LatestOptions | undefined): boolean {
  return checkOptions(owner, options, LATEST_RULES).latest ?? false;
}

function ran(result: RunResult): boolean {
  return result.kind === "Ran" && result.ran;
}
