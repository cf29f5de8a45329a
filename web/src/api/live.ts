// Reads that keep themselves fresh. They ask again while their tab is in view, rather than hold a
// stream: a browser allows a server six connections, over all its tabs.
import { keepPreviousData, QueryClient, useQuery } from "@tanstack/react-query";
import type { UseQueryResult } from "@tanstack/react-query";
import { ApiError, connected, get, getAll, getPage, sessionKey } from "./client";
import type { Page, Query } from "./client";

export const queries = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always", staleTime: 500 } },
});

export function refresh(): Promise<void> {
  return queries.invalidateQueries();
}

connected.subscribe(() => connected.get() && void refresh());
sessionKey.subscribe(() => queries.clear());

export type Live<T> = UseQueryResult<T>;

interface Options<T> {
  /** Seconds; 0 for never. */
  every?: number | ((last: T | undefined) => number);
  enabled?: boolean;
  /** Show the last answer while that to another query is on its way. */
  smooth?: boolean;
}

export function useLive<T>(
  key: unknown[],
  read: () => Promise<T>,
  options: Options<T> = {},
): Live<T> {
  const { every = 3, enabled = true, smooth = false } = options;
  return useQuery({
    queryKey: key,
    queryFn: read,
    enabled,
    placeholderData: smooth ? keepPreviousData : undefined,
    refetchInterval: ({ state }) => {
      const seconds = typeof every === "number" ? every : every(state.data);
      return seconds > 0 && !isRefusal(state.error) && seconds * 1000;
    },
  });
}

/** Asking again would bring the same. */
export function isRefusal(error: unknown): boolean {
  return error instanceof ApiError && [400, 403, 404].includes(error.status);
}

export function useRecord<T>(route: string, query?: Query, options?: Options<T>) {
  return useLive(["record", route, query], () => get<T>(route, query), options);
}

export function useList<T>(route: string, query?: Query, options?: Options<T[]>) {
  return useLive(["list", route, query], () => getAll<T>(route, query), options);
}

export function usePage<T>(route: string, query?: Query, options?: Options<Page<T>>) {
  return useLive(["page", route, query], () => getPage<T>(route, query), options);
}
