// Numbers, money and times for people.
import { locale, t } from "./language";

export const nothing = "–";
const times = "\u00a0×\u00a0";

const formats = new Map<string, Intl.NumberFormat>();

export function number(value: number | null | undefined, most = 2, least = 0): string {
  if (value == null) return nothing;
  const key = `${most} ${least}`;
  let format = formats.get(key);
  if (!format) {
    format = new Intl.NumberFormat("en", {
      maximumFractionDigits: most,
      minimumFractionDigits: least,
    });
    formats.set(key, format);
  }
  return format.format(value);
}

export function measured(value: number | null | undefined, unit: string, digits = 0): string {
  return value == null ? nothing : number(value, digits) + unit;
}

/** "1 card", "2 cards", "2 张卡". */
export function counted(count: number, noun: string, chinese: string): string {
  return `${number(count)} ${t(count === 1 ? noun : `${noun}s`, chinese)}`;
}

const signs = new Map([
  ["CNY", "¥"],
  ["USD", "$"],
  ["EUR", "€"],
  ["GBP", "£"],
]);

/** Rounded for show, but never to nothing. Exports have every digit. */
export function money(amount: string | number | null | undefined, currency: string): string {
  if (amount == null) return nothing;
  const value = Number(amount);
  if (value > 0 && value < 0.005) return `<${money(0.01, currency)}`;
  const digits = number(value, 2, 2);
  const sign = signs.get(currency);
  return sign ? sign + digits : `${digits} ${currency}`;
}

export function size(bytes: number): string {
  const step = Math.max(0, Math.min(4, Math.floor(Math.log2(bytes) / 10)));
  return `${number(bytes / 1024 ** step, step ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][step]}`;
}

export function mebibytes(count: number | null | undefined): string {
  return count == null ? nothing : size(count * 2 ** 20);
}

/** Of the API's "512M" or "20G". */
export function bytesIn(text: string): number {
  return parseFloat(text) * 1024 ** ("KMGT".indexOf(text.slice(-1)) + 1);
}

const secondsOf = { d: 86400, h: 3600, m: 60, s: 1, ms: 0.001 };

/** Of the API's "1h30m". */
export function secondsIn(text: string): number {
  return [...text.matchAll(/([\d.]+)(ms|[dhms])/g)].reduce(
    (sum, [, count, unit]) => sum + Number(count) * secondsOf[unit as keyof typeof secondsOf],
    0,
  );
}

/** In its two largest units. */
export function duration(time: number | string | null | undefined): string {
  if (time == null) return nothing;
  const whole = Math.max(0, Math.round(typeof time === "string" ? secondsIn(time) : time));
  const parts = [
    [Math.floor(whole / 86400), t("d", " 天")],
    [Math.floor(whole / 3600) % 24, t("h", " 小时")],
    [Math.floor(whole / 60) % 60, t("m", " 分")],
    [whole % 60, t("s", " 秒")],
  ] as const;
  const first = parts.findIndex(([count]) => count > 0);
  return (first < 0 ? parts.slice(-1) : parts.slice(first, first + 2))
    .filter(([count], i) => i === 0 || count > 0)
    .map(([count, unit]) => count + unit)
    .join(" ");
}

export function latency(seconds: number | null | undefined): string {
  if (seconds == null) return nothing;
  return seconds < 1
    ? `${number(seconds * 1000, seconds < 0.01 ? 1 : 0)} ms`
    : `${number(seconds)} s`;
}

const clocks = new Map<string, Intl.DateTimeFormat>();

/** In the browser's own time zone. */
export function dated(seconds: number, parts: Intl.DateTimeFormatOptions): string {
  const key = locale() + JSON.stringify(parts);
  let clock = clocks.get(key);
  if (!clock) clocks.set(key, (clock = new Intl.DateTimeFormat(locale(), parts)));
  return clock.format(seconds * 1000);
}

export const dayParts = { month: "short", day: "numeric" } as const;
export const clockParts = { hour: "2-digit", minute: "2-digit" } as const;

export function moment(seconds: number | null | undefined): string {
  if (seconds == null) return nothing;
  const thisYear = new Date(seconds * 1000).getFullYear() === new Date().getFullYear();
  return dated(seconds, { ...dayParts, ...clockParts, year: thisYear ? undefined : "numeric" });
}

export function now(): number {
  return Math.floor(Date.now() / 1000);
}

/** The local midnight of the first day of this month, or of one so many months on. */
export function monthStart(months = 0): number {
  const today = new Date();
  return new Date(today.getFullYear(), today.getMonth() + months).getTime() / 1000;
}

export function sum<T>(items: readonly T[], of: (item: T) => number): number {
  return items.reduce((total, item) => total + of(item), 0);
}

/** "A100 × 8, T4 × 2". */
export function amounts(cards: Record<string, number>): string {
  const parts = Object.entries(cards).map(([model, count]) => `${model}${times}${number(count)}`);
  return parts.join(", ") || nothing;
}

/** The server's "T4:1 (simulated)", for people. */
export function cardsText(text: string | null | undefined): string {
  if (!text) return nothing;
  return text
    .replace(/:([\d.]+)/, `${times}$1`)
    .replace(" (simulated)", t(" (simulated)", "（模拟）"));
}
