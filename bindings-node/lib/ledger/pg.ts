/** node-postgres. Statements share round trips: the ledger's first script begins, and its last one commits. */
import type { Connector, Library, Work } from "./driver";
import { insideTransaction } from "./misuse";
import { hasMethods } from "./shape";

interface Result {
  rows: unknown[];
}

interface Client {
  query(script: string): Promise<Result | Result[]>;
  escapeLiteral(text: string): string;
  getTransactionStatus?(): string | null;
  on(name: "error", listener: () => void): unknown;
  off(name: "error", listener: () => void): unknown;
  release?(destroy: boolean): void;
  end(): Promise<void>;
}

interface Pool {
  connect(): Promise<Client>;
}

/** Lent to the ledger, which has sent nothing yet. */
const unbegun = new WeakSet<Client>();

const connector: Connector<Client> = {
  dialect: "postgresql",
  placeholder: "script",
  async query(client, script) {
    const results = await client.query(unbegun.delete(client) ? `BEGIN;\n${script}` : script);
    return Array.isArray(results) ? results.findLast((result) => result.rows.length > 0)?.rows : results.rows;
  },
};

export const pg: Library = {
  pool(db) {
    if (!hasMethods<Pool>(db, "connect") || !("totalCount" in db)) return undefined;
    return async (work) => {
      const client = await db.connect();
      // Its last user may not have waited for their transaction's end, or may never have ended it.
      if (isOpen(client)) await client.query(";").catch(() => {});
      if (isOpen(client)) client.release?.(true);
      await transaction(client, work);
    };
  },
  connection: (client) => (isClient(client) ? (work) => transaction(client, work) : undefined),
  connector: (tx) => (isClient(tx) ? connector : undefined),
};

async function transaction(client: Client, work: Work): Promise<void> {
  if (isOpen(client)) throw insideTransaction();
  let broken = false;
  // A connection that breaks while it is checked out emits an error, which with no listener ends the process.
  const breaks = () => {
    broken = true;
  };
  client.on("error", breaks);
  try {
    unbegun.add(client);
    await work(client);
  } catch (error) {
    if (!unbegun.delete(client)) await client.query("ROLLBACK").catch(breaks);
    throw error;
  } finally {
    if (client.release) client.release(broken);
    else await client.end();
    if (!broken) client.off("error", breaks);
  }
}

function isClient(value: object): value is Client {
  return hasMethods<Client>(value, "query", "escapeLiteral");
}

function isOpen(client: Client): boolean {
  return ["T", "E"].includes(client.getTransactionStatus?.() ?? "");
}
