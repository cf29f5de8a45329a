// Requests to the pool's public API, as the user who is signed in.
import { t } from "../lib/language";
import { said } from "../lib/phrases";
import { keptStore, store } from "../lib/store";

/** The half of the session that is not in the cookie. */
export const sessionKey = keptStore("gpuyard-session");
export const connected = store(true);

const patienceMs = 20_000;
const earlyForMs = 3000;

export class ApiError extends Error {
  constructor(
    /** 0 if there was no answer. */
    readonly status: number,
    message: string,
    readonly field?: string,
    readonly line?: number,
  ) {
    super(message);
  }
}

export type Query = Record<string, string | number | boolean | null | undefined>;

/** path`/jobs/${id}` escapes what is put in. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

function urlOf(route: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const search = given.map(([name, value]) => `${name}=${encodeURIComponent(value!)}`).join("&");
  return (route.startsWith("/v1/") ? route : `/api/v1${route}`) + (search && `?${search}`);
}

/** For a download or a WebSocket, which can be given no headers. */
export function keyedUrl(route: string, query: Query = {}): string {
  return urlOf(route, { ...query, session_key: sessionKey.get() });
}

async function refusalIn(response: Response): Promise<ApiError> {
  type Body = { error?: { message: string; field?: string; line?: number } };
  const { error } = (await response.json().catch(() => ({}))) as Body;
  // A proxy answers in its own words while the server is away.
  if (!error && response.status >= 502) return lostConnection();
  const message = said(error?.message) || `HTTP ${response.status}`;
  return new ApiError(response.status, message, error?.field, error?.line);
}

function lostConnection(): ApiError {
  connected.set(false);
  return new ApiError(0, t("The server cannot be reached.", "无法连接服务器。"));
}

interface Options {
  query?: Query;
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export async function request(method: string, route: string, options: Options): Promise<Response> {
  const { query, body, headers, signal } = options;
  const key = sessionKey.get();
  const raw = body instanceof Blob;
  const response = await fetch(urlOf(route, query), {
    method,
    headers: {
      "content-type": raw ? "application/octet-stream" : "application/json",
      ...(key && { "x-session-key": key }),
      ...headers,
    },
    body: raw ? body : JSON.stringify(body),
    signal: signal ?? (method === "GET" ? AbortSignal.timeout(patienceMs) : null),
  }).catch((error: unknown) => {
    throw signal?.aborted ? error : lostConnection();
  });
  const refusal = response.ok ? null : await refusalIn(response);
  if (refusal?.status !== 0) connected.set(true);
  const signingIn = method === "POST" && route === "/session";
  if (response.status === 401 && !signingIn && key === sessionKey.get()) sessionKey.set(null);
  if (refusal) throw refusal;
  return response;
}

const early = new Map<string, Promise<Response>>();

/** Asks now, for the next `get` of the same. */
export function getEarly(route: string, query?: Query) {
  const coming = request("GET", route, { query });
  coming.catch(() => {}); // whoever takes it hears of that
  early.set(urlOf(route, query), coming);
  setTimeout(() => early.clear(), earlyForMs);
}

export async function get<T>(route: string, query?: Query): Promise<T> {
  const url = urlOf(route, query);
  const coming = early.get(url) ?? request("GET", route, { query });
  early.delete(url);
  return (await (await coming).json()) as T;
}

export interface Page<T> {
  items: T[];
  next: string | null;
}

export async function getPage<T>(route: string, query?: Query): Promise<Page<T>> {
  const response = await request("GET", route, { query });
  const next = response.headers.get("next-after");
  return { items: (await response.json()) as T[], next: next && decodeURIComponent(next) };
}

export async function getAll<T>(route: string, query?: Query): Promise<T[]> {
  const all: T[] = [];
  for (let after: string | null = ""; after !== null;) {
    const page: Page<T> = await getPage<T>(route, { ...query, limit: 5000, after });
    all.push(...page.items);
    after = page.next;
  }
  return all;
}

/** A POST that changes nothing. */
export async function ask<T>(route: string, body: unknown): Promise<T> {
  return (await (await request("POST", route, { body })).json()) as T;
}

/** The idempotency keys of the changes that got no answer. */
const unanswered = new Map<string, string>();

function nameOf(method: string, route: string, body?: unknown, query?: Query): string {
  return JSON.stringify([method, route, body, query]);
}

export function isUnanswered(method: string, route: string, body: unknown): boolean {
  return unanswered.has(nameOf(method, route, body));
}

/** A change that got no answer keeps its key, so that sending it again cannot make it twice. */
export async function send<T>(method: string, route: string, body?: unknown, query?: Query) {
  const change = nameOf(method, route, body, query);
  const key = unanswered.get(change) ?? crypto.randomUUID();
  unanswered.delete(change);
  try {
    const headers = { "idempotency-key": key };
    return (await (await request(method, route, { body, query, headers })).json()) as T;
  } catch (error) {
    const refused = error instanceof ApiError && error.status > 0 && error.status < 500;
    if (!refused) unanswered.set(change, key);
    throw error;
  }
}

sessionKey.subscribe(() => {
  unanswered.clear();
  early.clear();
});
