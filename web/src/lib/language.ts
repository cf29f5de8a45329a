import { keptStore } from "./store";

export type Language = "en" | "zh";

export const languages = [
  { value: "en", label: "English" },
  { value: "zh", label: "中文" },
];

export const chosenLanguage = keptStore("gpuyard-language");

export function language(): Language {
  return (chosenLanguage.get() ?? navigator.language).startsWith("zh") ? "zh" : "en";
}

export function locale(): string {
  return t("en-GB", "zh-CN");
}

/**
 * Both wordings stand where they are used, so neither can be missing or left behind.
 * Call it while drawing: a change of language draws everything again.
 */
export function t(english: string, chinese: string): string {
  return language() === "zh" ? chinese : english;
}
