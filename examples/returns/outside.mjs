// Calls to Alkax's API and to the refund provider.

/** `service` is ALKAX or REFUNDS. Rejects unless the answer is a success. */
export async function call(service, path, payload, idempotencyKey) {
  const response = await fetch(process.env[`${service}_API_URL`] + path, {
    method: payload ? "POST" : "GET",
    body: payload && JSON.stringify(payload),
    headers: {
      authorization: `Bearer ${process.env[`${service}_API_KEY`]}`,
      "content-type": "application/json",
      ...(idempotencyKey && { "idempotency-key": idempotencyKey }),
    },
    signal: AbortSignal.timeout(10_000),
  });
  if (!response.ok) throw new Error(`${service} answered ${response.status}`);
  return response.json();
}
