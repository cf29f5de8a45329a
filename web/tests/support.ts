import Axe from "@axe-core/playwright";
import { expect, test as plain } from "@playwright/test";
import type { Locator, Page } from "@playwright/test";
import { given } from "./given";

export { expect, given };

export const markup = `<img src=x onerror=alert(1)><b>bold</b>`;

export function say(english: string, chinese: string): string {
  return given.language === "zh" ? chinese : english;
}

/** Whatever the browser complains of fails the test, unless it was foreseen. */
export const test = plain.extend<{ foresee: (error: RegExp) => void }>({
  foresee: [
    async ({ page }, use) => {
      const errors: string[] = [];
      const foreseen: RegExp[] = [];
      const note = (error: string) => foreseen.some((one) => one.test(error)) || errors.push(error);
      page.on(
        "console",
        (line) => line.type() === "error" && note(`${line.text()} ${line.location().url}`),
      );
      page.on("pageerror", (error) => note(error.message));
      page.on("dialog", (dialog) => note(`a script ran: ${dialog.message()}`));
      page.on(
        "request",
        (request) => request.url().startsWith(given.url) || note(`it loaded ${request.url()}`),
      );
      await use((error) => foreseen.push(error));
      expect(errors).toEqual([]);
    },
    { auto: true },
  ],
});

export async function audit(page: Page): Promise<void> {
  await expect(page.getByRole("status", { name: say("Loading", "加载中") })).toHaveCount(0);
  const { violations } = await new Axe({ page }).setLegacyMode().analyze();
  const grave = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  const findings = grave.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
  );
  expect.soft(findings, page.url()).toEqual([]);
  await expect(page.locator("main b, main img")).toHaveCount(0);
}

type Scope = Page | Locator;

export function button(scope: Scope, english: string, chinese: string): Locator {
  return scope.getByRole("button", { name: say(english, chinese), exact: true });
}

export function link(scope: Scope, english: string, chinese = english): Locator {
  return scope.getByRole("link", { name: say(english, chinese), exact: true });
}

export function field(scope: Scope, english: string, chinese: string): Locator {
  return scope
    .getByLabel(say(english, chinese), { exact: true })
    .and(scope.locator("input, select, textarea"));
}

export function region(page: Page, english: string, chinese: string): Locator {
  return page.getByRole("region", { name: say(english, chinese), exact: true });
}

export async function go(page: Page, english: string, chinese: string): Promise<void> {
  const navigation = page.getByRole("navigation", { name: say("Main", "主导航") });
  await navigation.getByRole("link", { name: say(english, chinese) }).click();
}

/** By the keyboard alone. */
export async function signIn(page: Page, user: string, password: string = given.password) {
  await page.goto("/");
  await expect(field(page, "User name", "用户名")).toBeFocused();
  await page.keyboard.insertText(user);
  await page.keyboard.press("Tab");
  await page.keyboard.insertText(password);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(say("Overview", "总览"));
}

export async function download(page: Page, from: Locator): Promise<Buffer> {
  const [file] = await Promise.all([page.waitForEvent("download"), from.click()]);
  return Buffer.concat(await (await file.createReadStream()).toArray());
}
