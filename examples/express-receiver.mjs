// An Express receiver for four senders, with its worker in the same process.
//
//   HOOKONCE_DB=hookonce.db PORT=3000 ALKAX_SECRET=… ALGEBRAIX_TOKEN=… SURVEY_TOKEN=… \
//   CALLBACK_SECRETS=callback-secrets.json node examples/express-receiver.mjs
import { readFile } from "node:fs/promises";
import express from "express";
import { Inbox, Source } from "hookonce";

const { env } = process;
const environment = "live";
const alkax = new Source("alkax", { secret: env.ALKAX_SECRET, environment });
const callback = new Source("alkax-callback", { environment });
const algebraix = new Source("algebraix", { token: env.ALGEBRAIX_TOKEN, environment });
const survey = new Source("survey-forms", { token: env.SURVEY_TOKEN, environment });
const inbox = new Inbox(env.HOOKONCE_DB ?? "hookonce.db");

const app = express();
// A signature covers the exact bytes, so this goes ahead of any express.json().
app.use("/webhooks", express.raw({ type: () => true, limit: "32mb" }));

app.post("/webhooks/alkax", (req, res) => receive(alkax, req, res));
app.post("/webhooks/algebraix", (req, res) => receive(algebraix, req, res));
app.post("/webhooks/survey", (req, res) => receive(survey, req, res));
app.post("/webhooks/alkax/callback/:reference", async (req, res) => {
  const { reference } = req.params;
  // With no secret yet the verdict is `deferred`, and Alkax comes back later.
  await receive(callback, req, res, { secret: await callbackSecret(reference), context: { reference } });
});

async function receive(source, req, res, options) {
  const verdict = await inbox.receive(source, req.body, req.headers, { url: req.originalUrl, ...options });
  res.status(verdict.status).set(verdict.reply.headers).send(verdict.reply.body);
}

// The file stands in for the table in which your app keeps each confirmation's secret.
async function callbackSecret(reference) {
  const secrets = JSON.parse(await readFile(env.CALLBACK_SECRETS, "utf8"));
  return Object.hasOwn(secrets, reference) ? secrets[reference] : undefined;
}

function handle(event) {
  console.log(`handled ${event.source} ${event.id} attempt ${event.attempt}`);
}

inbox.on(alkax, (event) => {
  if (event.json().data?.failOnce === true && event.attempt === 1) throw new Error("the warehouse is down");
  handle(event);
});
for (const source of [callback, algebraix, survey]) inbox.on(source, handle);

const server = app.listen(Number(env.PORT ?? 3000), "127.0.0.1", (error) => {
  if (error) throw error;
  console.error(`listening on http://127.0.0.1:${server.address().port}`);
});

await inbox.run(); // until Ctrl-C or SIGTERM
server.close(() => inbox.close());
