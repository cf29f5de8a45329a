// The tests need a pool, so tests/e2e/test_console.py runs them.
import { defineConfig } from "@playwright/test";
import { given } from "./tests/given";

export default defineConfig({
  testDir: "tests",
  outputDir: `${given.scratch}/results`,
  reporter: "list",
  workers: 1,
  timeout: 10 * given.patience_s * 1000,
  expect: { timeout: given.patience_s * 1000 },
  use: {
    baseURL: given.url,
    locale: given.language === "zh" ? "zh-CN" : "en-GB",
    viewport: { width: 1360, height: 860 },
    actionTimeout: given.patience_s * 1000,
    ignoreHTTPSErrors: true,
    launchOptions: { executablePath: given.chromium },
  },
});
