// Compiled, never run: what a user's strict TypeScript sees of the built package.
import type { IncomingMessage } from "node:http";
import express from "express";
import Fastify, { type FastifyRequest } from "fastify";
import { Hono } from "hono";
import { Inbox, Source, type Verdict } from "hookonce";
import * as forExpress from "hookonce/express";
import * as forFastify from "hookonce/fastify";
import * as forFetch from "hookonce/fetch";

const source = new Source("alkax", { secret: process.env.ALKAX_SECRET });
const inbox = new Inbox(":memory:", { logger: console, onError: (_error, event) => event.attempt });

export function describe(verdict: Verdict): string {
  // @ts-expect-error Only two kinds carry an event.
  verdict.event;
  switch (verdict.kind) {
    case "verified":
    case "accepted":
      return verdict.event.id;
    case "duplicate":
    case "conflict":
      return verdict.eventId;
    case "rejected":
    case "deferred":
      return verdict.reason;
    case "unavailable":
      return verdict.message;
    case "ignored":
    case "challenge":
    case "gone":
      return verdict.reply.body.toString();
  }
}

export async function receive(request: IncomingMessage, body: Buffer): Promise<void> {
  describe(source.judge(body, request.headers, { url: request.url }));
  describe(await inbox.receive(source, new ArrayBuffer(0), new Headers(), { context: { a: "b" } }));
  // @ts-expect-error A body is bytes.
  source.judge("{}", request.rawHeaders);
  // @ts-expect-error Only a store accepts.
  source.judge(body, request.headers).kind === "accepted";
}

inbox.on(source, "return.received", (event) =>
  fetch(event.json<{ url: string }>().url, { signal: event.signal }),
);

express()
  .post("/a", forExpress.receiver(inbox, source))
  .post("/b/:ref", forExpress.receiver(inbox, source, { secret: (request) => request.params.ref }))
  .post("/c", (_request, response) => forExpress.respond(response, source.gone()));

type WithRef = FastifyRequest<{ Params: { ref: string } }>;
Fastify()
  .post("/a", forFastify.receiver(inbox, source))
  .post("/b/:ref", forFastify.receiver(inbox, source, { secret: (request: WithRef) => request.params.ref }))
  .post("/c", async (_request, reply) => forFastify.respond(reply, source.gone()));

new Hono()
  .post("/a", forFetch.receiver(inbox, source))
  .post(
    "/b/:ref",
    forFetch.receiver(inbox, source, { secret: (c: import("hono").Context) => c.req.param("ref") }),
  )
  .post("/c", () => forFetch.response(source.gone()));

export const POST: (request: Request) => Promise<Response> = forFetch.receiver(inbox, source);
export const PUT = forFetch.receiver(inbox, source, {
  secret: async (_request: Request, route: { params: Promise<{ ref: string }> }) => (await route.params).ref,
});
