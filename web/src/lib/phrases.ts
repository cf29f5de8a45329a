// The server speaks English. Its commonest sentences are put into Chinese here, by the patterns
// that it makes them from; any other is shown as it is. A test finds each pattern in its source.
import { language } from "./language";
import phrases from "./phrases.json";

const longest = 400;

function compiled(book: Record<string, string>, before = "") {
  return Object.entries(book).map(([english, chinese]) => {
    const parts = english.split("{}").map((part) => part.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
    // Of two blanks in a row, the first is a word.
    const pattern = parts.join("(.*?)").replaceAll("(.*?)(.*?)", "([^ ,;]*)(.*)");
    return { pattern: new RegExp(`^${before}${pattern}$`), chinese };
  });
}

const sentences = compiled(phrases.sentences);
const ofNodes = compiled(
  phrases.ofNodes,
  "(?:(?:each of )?(\\S+(?:, \\S+)*(?: and \\d+ more)?) )?",
);

function inChinese(text: string): string {
  const fill = (chinese: string, values: string[]) =>
    chinese.replace(/{(\d)}/g, (_, place: string) => inChinese(values[Number(place) - 1] ?? ""));
  for (const { pattern, chinese } of sentences) {
    const values = pattern.exec(text)?.slice(1);
    if (values) return fill(chinese, values);
  }
  if (text.includes("; ")) return text.split("; ").map(inChinese).join("；");
  for (const { pattern, chinese } of ofNodes) {
    const [nodes = "", ...values] = pattern.exec(text)?.slice(1) ?? [];
    if (pattern.test(text))
      return `${nodes.replace(/ and \d+ more$/, " 等")} ${fill(chinese, values)}`.trim();
  }
  return text;
}

/** A sentence of the server's, for the reader. */
export function said(text: string | null | undefined): string {
  if (!text) return "";
  return language() === "zh" && text.length <= longest ? inChinese(text) : text;
}
