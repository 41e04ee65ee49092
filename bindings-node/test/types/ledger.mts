// Compiled, never run: an action's `tx` has the type of the driver's own object.
import Sqlite from "better-sqlite3";
import { type Event, Ledger, type Source } from "hookonce";
import { receiver } from "hookonce/express";
import knex, { type Knex } from "knex";
import { CompiledQuery, type Kysely, type Transaction } from "kysely";
import mysqlCallbacks from "mysql2";
import mysql from "mysql2/promise";
import pg from "pg";

declare const event: Event;
declare const source: Source;
declare const kysely: Kysely<object>;

const pool = new Ledger(new pg.Pool());
pool.handle(event, (_event, tx) => tx satisfies pg.PoolClient);
// @ts-expect-error It is not `any`.
pool.handle(event, (_event, tx) => tx.prepare());
receiver(pool, source, { action: (_event, tx) => tx.query("SELECT 1") });
pool.once(new pg.Client(), event, (_event, tx) => tx.end()) satisfies Promise<boolean>;

new Ledger(mysql.createPool({})).handle(event, (_event, tx) => tx satisfies mysql.PoolConnection);
new Ledger(mysqlCallbacks.createPool({})).handle(event, (_event, tx) => tx satisfies mysql.PoolConnection);
new Ledger(() => mysql.createConnection({})).handle(event, (_event, tx) => tx satisfies mysql.Connection);
new Ledger(knex({})).handle(event, (_event, tx) => tx satisfies Knex.Transaction);

const sqlite = new Sqlite();
new Ledger(sqlite).handle(event, (_event, tx) => tx satisfies Sqlite.Database);
new Ledger(sqlite).once(sqlite, event, () => {}) satisfies boolean;

new Ledger<Transaction<object>>({
  dialect: "postgresql",
  transaction: (work) => kysely.transaction().execute(work),
  query: async (trx, sql, params) => (await trx.executeQuery(CompiledQuery.raw(sql, params))).rows,
});

// @ts-expect-error An address is no database.
new Ledger("postgresql://localhost/app");
