import { useSyncExternalStore } from "react";

/** A value that lives outside React, and redraws whatever uses it. */
export function store<T>(value: T) {
  const listeners = new Set<() => void>();
  const subscribe = (listener: () => void) => {
    listeners.add(listener);
    return () => listeners.delete(listener);
  };
  const get = () => value;
  return {
    get,
    subscribe,
    set(next: T) {
      if (next === value) return;
      value = next;
      listeners.forEach((listener) => listener());
    },
    use: function useValue() {
      return useSyncExternalStore(subscribe, get);
    },
  };
}

/** The same for text that outlives the tab, and is shared with the others. */
export function keptStore(name: string) {
  const kept = store(localStorage.getItem(name));
  kept.subscribe(() => {
    const value = kept.get();
    if (value === null) localStorage.removeItem(name);
    else localStorage.setItem(name, value);
  });
  addEventListener("storage", () => kept.set(localStorage.getItem(name)));
  return kept;
}
