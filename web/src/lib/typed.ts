// From what people type to what the API takes. The server judges the values.
import { ApiError } from "../api/client";
import { t } from "./language";

/** Without the fields that were left empty. */
export function filled<T extends object>(values: T): Partial<T> {
  return Object.fromEntries(
    Object.entries(values)
      .map(([key, value]) => [key, typeof value === "string" ? value.trim() : value] as const)
      .filter(([, value]) => value !== "" && value !== false && value !== undefined),
  ) as Partial<T>;
}

export function unlessEmpty(text: string): string | undefined {
  return text.trim() || undefined;
}

/** At commas, as English or Chinese has them, and at line ends. */
export function listIn(text: string): string[] {
  return text
    .split(/[,，、\n]/)
    .map((item) => item.trim())
    .filter(Boolean);
}

/** "A100: 8, T4 = 2" as a map. */
export function pairsIn(text: string, field: string): Record<string, string> {
  const pairs = new Map<string, string>();
  for (const item of listIn(text)) {
    const [, key, value] = /^(.+?)\s*[:：=]\s*(.+)$/.exec(item) ?? [];
    if (!key || !value) {
      const advice = t(`Write “${item}” as MODEL: NUMBER.`, `请将“${item}”写成“型号: 数字”。`);
      throw new ApiError(400, advice, field);
    }
    if (pairs.has(key))
      throw new ApiError(400, t(`${key} is given twice.`, `${key} 重复。`), field);
    pairs.set(key, value);
  }
  return Object.fromEntries(pairs);
}

export function pairsText(pairs: Record<string, string | number> = {}, separator = ", "): string {
  return Object.entries(pairs)
    .map(([key, value]) => `${key}: ${value}`)
    .join(separator);
}

/** As a POSIX shell must be given it. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
