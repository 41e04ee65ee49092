// Compiled, never run: the same declarations serve `require`.
import { Source } from "hookonce";

const verdict = new Source("alkax").judge(Buffer.alloc(0), {});
export const id: string | undefined = verdict.kind === "verified" ? verdict.event.id : undefined;
