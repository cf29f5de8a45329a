// A form keeps what was typed, and puts the server's refusal beside the field that it names.
import { useMemo, useRef, useState } from "react";
import type { ChangeEvent, FormEvent } from "react";
import { ApiError } from "../api/client";
import { refresh } from "../api/live";
import { Notice } from "./Notice";

type Values = Record<string, string | boolean | string[]>;
type KeysOf<V, T> = { [K in keyof V]: V[K] extends T ? K : never }[keyof V] & string;
type Typing = ChangeEvent<HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement>;

/** "weights.cost" may be at the field `weights.cost`, `cost` or `weights`. */
function placeOf(error: Error | null, names: string[]): { name?: string; message?: string } {
  const field = error instanceof ApiError ? error.field : undefined;
  if (!error || !field) return { message: error?.message };
  const parts = field.split(/[.[\]]+/).filter(Boolean);
  const name = [field, parts[0], parts.at(-1)].find((part) => part && names.includes(part));
  const exact = name === field || name === parts.at(-1);
  return { name, message: exact ? error.message : `${field}: ${error.message}` };
}

/** With `live`, the fields that were not touched follow `initial` as it changes. */
export function useForm<V extends Values>(initial: V, { live = false } = {}) {
  const [first] = useState(initial);
  const [typed, setTyped] = useState<Partial<V>>({});
  const untouched = live ? initial : first;
  const values = useMemo(() => ({ ...untouched, ...typed }), [untouched, typed]);
  const [error, setError] = useState<Error | null>(null);
  const [busy, setBusy] = useState(false);
  const drawn = useRef(new Set<string>());
  const set = (changes: Partial<V>) => {
    setTyped((before) => ({ ...before, ...changes }));
    setError(null);
  };
  const place = placeOf(error, [...drawn.current]);
  const common = (name: string) => {
    drawn.current.add(name);
    return { name, error: place.name === name ? place.message : undefined };
  };
  const change = (name: string, value: Values[string]) => set({ [name]: value } as Partial<V>);

  return {
    values,
    typed,
    forget: () => setTyped({}),
    busy,
    /** A refusal that is about no one field. */
    problem: error && !place.name && <Notice tone="bad">{place.message}</Notice>,
    text: (name: KeysOf<V, string>) => ({
      ...common(name),
      value: values[name] as string,
      onChange: (input: Typing | string) =>
        change(name, typeof input === "string" ? input : input.target.value),
    }),
    check: (name: KeysOf<V, boolean>) => ({
      ...common(name),
      checked: values[name] as boolean,
      onChange: (event: ChangeEvent<HTMLInputElement>) => change(name, event.target.checked),
    }),
    several: (name: KeysOf<V, string[]>) => ({
      ...common(name),
      value: values[name] as string[],
      onChange: (chosen: string[]) => change(name, chosen),
    }),
    submit: (act: (values: V) => Promise<unknown>) => (event: FormEvent<HTMLFormElement>) => {
      event.preventDefault();
      event.stopPropagation();
      if (busy) return;
      const element = event.currentTarget;
      setBusy(true);
      setError(null);
      new Promise((resolve) => resolve(act(values)))
        .then(
          () => void refresh(),
          (refusal: Error) => {
            setError(refusal);
            const { name } = placeOf(refusal, [...drawn.current]);
            const field = name ? element.querySelector<HTMLElement>(`[name="${name}"]`) : null;
            field?.closest("details")?.setAttribute("open", "");
            field?.focus();
          },
        )
        .finally(() => setBusy(false));
    },
  };
}

export type Form<V extends Values> = ReturnType<typeof useForm<V>>;
export type { Values };
