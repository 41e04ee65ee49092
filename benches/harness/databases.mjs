// Empty databases to measure on. Each is removed when `use` is done with it.
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import pg from "pg";

export async function withSqlite(use) {
  // Beside the checkout's build output, because /tmp may be in memory, where a sync costs nothing.
  const folder = mkdtempSync(fileURLToPath(new URL("../../target/bench-", import.meta.url)));
  try {
    return await use(join(folder, "bench.db"));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function withPostgresql(use) {
  const url = new URL(process.env.HOOKONCE_BENCH_POSTGRES);
  const name = `bench_${randomUUID().replaceAll("-", "")}`;
  await query(url.href, `CREATE DATABASE ${name}`);
  try {
    return await use(new URL(name + url.search, url).href);
  } finally {
    // Not by force: a pool says that it has ended while its connections are still closing, and they would throw.
    await query(url.href, `DROP DATABASE ${name}`);
  }
}

export async function query(url, sql) {
  const client = new pg.Client(url);
  await client.connect();
  return client.query(sql).finally(() => client.end());
}
