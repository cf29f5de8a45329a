// Filters, which live in the address so that a view can be sent to somebody.
import { NativeSelect, TextInput } from "@mantine/core";
import { Search } from "lucide-react";
import { useState } from "react";
import { useLocation, useSearchParams } from "react-router";
import { useAccount } from "../api/account";
import { useNames } from "../api/documents";
import { t } from "../lib/language";

export function useParameter(name: string, otherwise = ""): [string, (value: string) => void] {
  const [parameters, setParameters] = useSearchParams();
  const set = (value: string) => {
    const next = new URLSearchParams(location.hash.split("?")[1]);
    if (value === otherwise) next.delete(name);
    else next.set(name, value);
    setParameters(next, { replace: true });
  };
  return [parameters.get(name) ?? otherwise, set];
}

interface SearchProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

/** It holds its own text, since an input method cannot compose in a field that is set late. */
export function SearchBox({ label, value, onChange }: SearchProps) {
  const [typed, setTyped] = useState(value);
  const [focused, setFocused] = useState(false);
  return (
    <TextInput
      type="search"
      aria-label={label}
      placeholder={label}
      leftSection={<Search size={15} aria-hidden />}
      value={focused ? typed : value}
      onFocus={() => {
        setTyped(value);
        setFocused(true);
      }}
      onBlur={() => setFocused(false)}
      onChange={({ target }) => {
        setTyped(target.value);
        onChange(target.value.trim());
      }}
    />
  );
}

export function matches(wanted: string, ...texts: string[]): boolean {
  return texts.some((text) => text.toLowerCase().includes(wanted.toLowerCase()));
}

/** The teams that the user may look into, their own first. */
export function useTeams(): string[] {
  const { teams, seesAll } = useAccount();
  return [...new Set([...teams, ...useNames("Team", seesAll)])];
}

export function TeamFilter({ value, onChange }: Omit<SearchProps, "label">) {
  const teams = useTeams();
  if (teams.length < 2 && !value) return null;
  return (
    <NativeSelect
      aria-label={t("Team", "团队")}
      data={[{ value: "", label: t("All teams", "全部团队") }, ...teams]}
      value={value}
      onChange={({ target }) => onChange(target.value)}
    />
  );
}

/** A part of the address, from 1. The router's own decoding takes "%252F" for a slash. */
export function useSegment(place: number): string {
  const part = useLocation().pathname.split("/")[place] ?? "";
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
