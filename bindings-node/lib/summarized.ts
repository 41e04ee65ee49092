import { type InspectOptions, inspect } from "node:util";

/** A value that holds a secret or a payload. Logs and JSON get only the summary that `toJSON` gives. */
export abstract class Summarized {
  abstract toJSON(): object;

  [inspect.custom](_depth: number, options: InspectOptions): string {
    return `${this.constructor.name} ${inspect(this.toJSON(), options)}`;
  }
}
