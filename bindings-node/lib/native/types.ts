// Made from src/*.rs by `make node-types`. Do not edit.
declare const of: unique symbol;
/** A Rust value that JavaScript can only hand back. */
export type Handle<Name extends string> = { readonly [of]: Name };
export type FormField = [string, Array<string | FileData>];
export type ScopeData = string | Handle<"Source">;
export type StepData = [string, Array<string>] | EventData | boolean;
export type RunResult =   | { kind: 'Verdict'; verdict: StoredVerdict }
  | { kind: 'Ran'; ran: boolean }
  | { kind: 'Installed' }
  | { kind: 'Pruned'; count: number }
  | { kind: 'Again'; milliseconds: number }
  | { kind: 'Raise'; error: ErrorData }
  | { kind: 'Rethrow' };
export type Ticket = number;
export type Item = [Ticket, ErrorData | undefined | null, unknown | undefined | null];
export type PackedHeaders = string;
export type PackedVerdict = string;
export type StoredVerdict = [PackedVerdict, Buffer] | VerdictData;
export type SignalData =   | { kind: 'Start'; job: JobData }
  | { kind: 'Cancel'; id: number }
  | { kind: 'Failed'; id: number }
  | { kind: 'Dead'; record: string }
  | { kind: 'Log'; line: LogLine }
  | { kind: 'Stopped'; worked: number; error?: undefined | ErrorData };
export type JobOutcome =   | { kind: 'Failed'; failure: FailureData }
  | { kind: 'Deferred'; seconds?: undefined | number; until?: undefined | string }
  | { kind: 'Discarded'; why: string };
export interface DashboardRequest { method: string; query: string; headers: Array<[string, string]> }
export interface DashboardResponse { status: number; headers: Array<[string, string]>; body: string }
export interface EventData { id: string; type?: undefined | string; body: Buffer; details: string }
export interface FileData { filename: string; contentType?: undefined | string; body: Buffer }
export interface OrderData { subject: string; version?: undefined | number }
export interface FailureData { class: string; sqlstates: ReadonlyArray<string>; codes: ReadonlyArray<string>; stack: string; message?: undefined | string }
export interface HandlerSettings { maxAttempts?: undefined | number; timeout?: undefined | number; concurrency?: undefined | number; rate?: undefined | number; latest?: undefined | boolean }
export interface InboxSettings { storeTimeout?: undefined | number; maxAttempts?: undefined | number; retryDelay?: undefined | number; maxRetryDelay?: undefined | number; handlerTimeout?: undefined | number; lease?: undefined | number; deferLimit?: undefined | number; keepBodies?: undefined | number; keepReceipts?: undefined | number; keepUnhandled?: undefined | number; errorMessages?: undefined | boolean }
export interface KeptData { context?: undefined | Record<string, string>; traceparent?: undefined | string }
export interface SupplyData { source: Handle<"Source">; fetch?: undefined | Handle<"Fetch">; keyId?: undefined | string; timeLimit: number }
export interface ThrownData { failure: FailureData; message: string; timedOut: boolean }
export interface ErrorData { code: string; message: string }
export interface Query { source?: undefined | ScopeData; environment?: undefined | string; id?: undefined | string; type?: undefined | string; subject?: undefined | string; state?: undefined | string; since?: undefined | number; before?: undefined | number; finishedSince?: undefined | number; finishedBefore?: undefined | number; digest?: undefined | string; context?: undefined | Record<string, string>; containing?: undefined | string; dismiss?: undefined | boolean; keepRunning?: undefined | boolean; merge?: undefined | boolean; dryRun?: undefined | boolean; blank?: undefined | string; limit?: undefined | number; after?: undefined | string }
export interface RequestOptions { url?: undefined | string; method?: undefined | string; secret?: undefined | string; now?: undefined | number }
export interface SourceSettings { secret?: undefined | string; secrets?: undefined | ReadonlyArray<string | undefined | null>; token?: undefined | string; tokens?: undefined | ReadonlyArray<string | undefined | null>; unsigned?: undefined | boolean; hasFetchKey?: undefined | boolean; name?: undefined | string; environment?: undefined | string; types?: undefined | ReadonlyArray<string>; tolerance?: undefined | number; maxBody?: undefined | number; publicUrl?: undefined | string; params?: undefined | Record<string, string>; subject?: undefined | ReadonlyArray<string>; version?: undefined | string }
export interface SourceData { handle: Handle<"Source">; keyring?: undefined | Handle<"Keyring">; name: string; environment: string; maxBody: number; headerNames: ReadonlyArray<string> }
export interface SignSettings { id?: undefined | string; type?: undefined | string; attempt?: undefined | number; secret?: undefined | string; url?: undefined | string; now?: undefined | number }
export interface DeliveryData { body: Buffer; headers: Array<[string, string]>; url?: undefined | string }
export interface FindingData { code: string; advice: string }
export interface VerdictData { kind: string; reply: ReplyData; events?: undefined | Array<EventData>; batched?: undefined | boolean; commonDetails?: undefined | string; secretIndex?: undefined | number; eventId?: undefined | string; reason?: undefined | string; message?: undefined | string; offeredSecret?: undefined | string; log?: undefined | LogLine; spanEnd?: undefined | string }
export interface ReplyData { status: number; headers: Array<[string, string]>; body: Buffer }
export interface LogLine { level: 'debug' | 'info' | 'warn' | 'error'; text: string; fields?: undefined | string }
export interface PlanData { concurrency?: undefined | number; drain: boolean; timeLimit?: undefined | number; now?: undefined | number }
export interface JobData { id: number; handler: number; event: EventData; attempt: number; replays: number; receivedAt: number; added: boolean; context: string; traceparent?: undefined | string }
export interface Native {
  runCommand(args: ReadonlyArray<string>): number;
  createDashboard(limits: Array<[string, number]>): Handle<"SharedDashboard">;
  answerDashboard(dashboard: Handle<"SharedDashboard">, opened: Handle<"OpenInbox">, ticket: Ticket, request: DashboardRequest, access?: Array<[string, string | undefined | null]> | undefined | null): void;
  jsonBytes(body: Uint8Array): Buffer | null;
  form(body: Buffer): Array<FormField> | string;
  digest(event: EventData): string;
  idempotencyKey(event: EventData): string;
  findOrder(event: EventData, judgedBy: Handle<"Source">): OrderData | null;
  describeFailure(failure: FailureData): string;
  open(mailbox: Handle<"Mailbox">, url: string, settings: InboxSettings): Handle<"OpenInbox">;
  isolate(opened: Handle<"OpenInbox">): void;
  inboxSchema(): string;
  receive(opened: Handle<"OpenInbox">, ticket: Ticket, source: Handle<"Source">, body: Uint8Array, headers: PackedHeaders, options?: RequestOptions | undefined | null, kept?: KeptData | undefined | null): VerdictData | null;
  tooLarge(source: Handle<"Source">, opened?: Handle<"OpenInbox"> | undefined | null, isTraced?: boolean | undefined | null): VerdictData;
  route(opened: Handle<"OpenInbox">, source: ScopeData, types: ReadonlyArray<string> | undefined | null, settings: HandlerSettings): number;
  close(opened: Handle<"OpenInbox">, ticket: Ticket): void;
  supply(keyring: Handle<"Keyring">, source: Handle<"Source">, body: Uint8Array, headers: PackedHeaders, options?: RequestOptions | undefined | null): SupplyData;
  awaitFetch(mailbox: Handle<"Mailbox">, ticket: Ticket, fetch: Handle<"Fetch">): void;
  answerFetch(fetch: Handle<"Fetch">, key?: string | undefined | null, failure?: string | undefined | null): void;
  createLedger(scope?: string | undefined | null, storeTimeout?: number | undefined | null): Handle<"Ledger">;
  ledgerSchema(dialect: string, latest: boolean): string;
  checkDriver(dialect: string, placeholder?: string | undefined | null): void;
  sqlitePragmas(): Array<string>;
  retuneSqlite(pragma: string, current: number, milliseconds: number): [string, string] | null;
  ledgerReceive(ledger: Handle<"Ledger">, source: Handle<"Source">, body: Uint8Array, headers: PackedHeaders, options: RequestOptions | undefined | null, latest: boolean): Handle<"Run">;
  ledgerHandle(ledger: Handle<"Ledger">, event: EventData, judgedBy: Handle<"Source"> | undefined | null, latest: boolean): Handle<"Run">;
  ledgerOnce(ledger: Handle<"Ledger">, event: EventData, judgedBy: Handle<"Source"> | undefined | null, latest: boolean): Handle<"Run">;
  ledgerInstall(ledger: Handle<"Ledger">, latest: boolean): Handle<"Run">;
  ledgerPrune(ledger: Handle<"Ledger">, source: Handle<"Source">, before?: number | undefined | null): Handle<"Run">;
  runTimeLeft(run: Handle<"Run">): number | null;
  runBegin(run: Handle<"Run">, dialect: string, placeholder?: string | undefined | null): StepData;
  runNext(run: Handle<"Run">, rows: ReadonlyArray<string>): StepData;
  runDefer(run: Handle<"Run">): StepData;
  runFail(run: Handle<"Run">, thrown: ThrownData, discarded: boolean): StepData;
  runFinish(run: Handle<"Run">, thrown?: ThrownData | undefined | null): [RunResult, Array<LogLine>];
  lookupTimeLimit(opened?: Handle<"OpenInbox"> | undefined | null, source?: Handle<"Source"> | undefined | null): number;
  lookupFailed(opened: Handle<"OpenInbox"> | undefined | null, source: Handle<"Source"> | undefined | null, url: string, name?: string | undefined | null, error?: string | undefined | null): VerdictData;
  createMailbox(waker: () => void): Handle<"Mailbox">;
  collect(mailbox: Handle<"Mailbox">): Array<Item>;
  keepAlive(mailbox: Handle<"Mailbox">, keep: boolean): void;
  profiles(): Array<string>;
  builtinProfile(name: string): Handle<"Profile">;
  parseProfile(toml: Uint8Array): Handle<"Profile">;
  profileName(profile: Handle<"Profile">): string;
  stats(opened: Handle<"OpenInbox">, ticket: Ticket, query: Query): void;
  metrics(opened: Handle<"OpenInbox">, ticket: Ticket): void;
  list(opened: Handle<"OpenInbox">, ticket: Ticket, query: Query): void;
  get(opened: Handle<"OpenInbox">, ticket: Ticket, query: Query): void;
  change(opened: Handle<"OpenInbox">, ticket: Ticket, name: string, query: Query): void;
  add(opened: Handle<"OpenInbox">, ticket: Ticket, source: Handle<"Source">, body: Uint8Array, headers: PackedHeaders, context?: Record<string, string> | undefined | null): void;
  erase(opened: Handle<"OpenInbox">, ticket: Ticket, query: Query): void;
  removeTenant(opened: Handle<"OpenInbox">, ticket: Ticket, query: Query): void;
  copyTo(opened: Handle<"OpenInbox">, ticket: Ticket, url: string, query: Query): void;
  pause(opened: Handle<"OpenInbox">, ticket: Ticket, query: Query): void;
  resume(opened: Handle<"OpenInbox">, ticket: Ticket, query: Query): void;
  generateSecret(): string;
  createSource(profile: Handle<"Profile">, settings: SourceSettings): SourceData;
  judge(source: Handle<"Source">, body: Uint8Array, headers: PackedHeaders, url?: string | undefined | null, method?: string | undefined | null, secret?: string | undefined | null, now?: number | undefined | null): PackedVerdict | VerdictData;
  verifiedReply(source: Handle<"Source">): ReplyData;
  diagnosisHeaderNames(source: Handle<"Source">): Array<string>;
  diagnose(source: Handle<"Source">, body: Uint8Array, headers: PackedHeaders, options?: RequestOptions | undefined | null): Array<FindingData>;
  decide(source: Handle<"Source">, event: EventData, stored?: string | undefined | null): VerdictData;
  defer(source: Handle<"Source">): VerdictData;
  unavailable(source: Handle<"Source">, message: string): VerdictData;
  gone(source: Handle<"Source">): VerdictData;
  replyWith(source: Handle<"Source">, kind: string, body: Uint8Array, isJson: boolean): ReplyData | null;
  sign(source: Handle<"Source">, body: Uint8Array, settings: SignSettings): DeliveryData;
  deliverySpan(source: Handle<"Source">): string;
  attemptSpan(event: EventData, attempt: number): string;
  attemptSpanEnd(outcome: string, failure: FailureData | undefined | null, cancelled: boolean): string;
  failedSpanEnd(failure: FailureData): string;
  createWorker(opened: Handle<"OpenInbox">, ticket: Ticket, plan: PlanData): Handle<"Worker">;
  poll(worker: Handle<"Worker">): Array<SignalData>;
  beginJob(worker: Handle<"Worker">, job: number): boolean;
  hookPatience(worker: Handle<"Worker">): number;
  finish(worker: Handle<"Worker">, job: number, outcome?: JobOutcome | undefined | null): JobData | null;
  stop(worker: Handle<"Worker">): void;
}
