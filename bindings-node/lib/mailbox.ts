/** Results from Rust's threads. They come in batches, and keep the process alive only while one is awaited. */
import { type ErrorData, native, toError } from "./native";

const readers = new Map<number, (letter: never) => void>();
let lastTicket = 0;
let holds = 0;

export const mailbox = native.createMailbox(() => {
  for (const [ticket, letter] of native.collect(mailbox)) readers.get(ticket)?.(letter as never);
});

/** Names who waits for a letter. Rust can post under it at once: nothing is read before the next turn. */
export function newTicket(): number {
  return ++lastTicket;
}

/** Reads every letter under a ticket, until the returned function is called. */
export function subscribe<Letter>(ticket: number, reader: (letter: Letter) => void): () => void {
  readers.set(ticket, reader);
  return () => readers.delete(ticket);
}

/** Waits for one letter. */
export function letter<Letter>(ticket: number): Promise<Letter> {
  hold();
  return new Promise((resolve) => {
    const unsubscribe = subscribe<Letter>(ticket, (content) => {
      unsubscribe();
      release();
      resolve(content);
    });
  });
}

/** Starts a blocking call on one of Rust's threads, and waits for its result. */
export async function dispatch<Value>(start: (ticket: number) => void): Promise<Value> {
  const ticket = newTicket();
  start(ticket);
  const [error, value] = await letter<[ErrorData | null, Value]>(ticket);
  if (error) throw toError(error);
  return value;
}

/** Keeps the process alive until the matching `release`. */
export function hold(): void {
  if (holds++ === 0) native.keepAlive(mailbox, true);
}

export function release(): void {
  if (--holds === 0) native.keepAlive(mailbox, false);
}
