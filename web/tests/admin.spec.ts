import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  audit,
  button,
  download,
  expect,
  field,
  given,
  go,
  link,
  region,
  say,
  signIn,
  test,
} from "./support";

test("an admin adds a node, approves a request, drains the node and exports costs", async ({
  page,
}) => {
  const dialog = page.getByRole("dialog");
  await page.goto(given.admin_link);
  await button(page, "Continue", "继续").click();

  await go(page, "Nodes", "节点");
  await button(page, "Add a machine", "添加机器").click();
  await field(dialog, "Cluster", "集群").selectOption("campus");
  await button(dialog, "Show the line to paste", "生成加入命令").click();
  const [, ...words] = (await dialog.locator("code").first().innerText()).split(" ");
  const agent = spawn(
    given.program,
    [...words, "--name", "新节点", "--data", `${given.scratch}/agent`],
    { stdio: "ignore" },
  );
  try {
    await expect(dialog).toContainText(say("Joined: 新节点", "已加入：新节点"));
    await audit(page);
    await button(dialog, "Done", "完成").click();
    await link(page, "新节点").click();
    await button(page, "Drain", "排空").click();
    await field(dialog, "Note", "备注").fill("换风扇");
    await button(dialog, "Drain", "排空").click();
    await expect(page.getByText(say("Drained", "已排空"), { exact: true })).toBeVisible();
    await expect(page.getByText("换风扇")).toBeVisible();
    await audit(page);
  } finally {
    agent.kill();
    await once(agent, "exit");
  }

  await go(page, "Teams", "团队");
  const requests = region(page, "Requests that await an answer", "待审批的申请");
  await button(requests.getByRole("row", { name: "T4 × 1" }), "Approve", "批准").click();
  await button(dialog, "Approve", "批准").click();
  await expect(
    page.getByRole("table", { name: say("Teams", "团队") }).getByRole("row", { name: given.team }),
  ).toContainText("T4 × 1");
  await audit(page);

  await go(page, "Usage", "用量");
  // A month may have ended since the job ran.
  const yesterday = new Date(Date.now() - 86_400_000).toLocaleDateString("sv");
  await field(page, "First day", "起始日期").fill(yesterday);
  await expect(page.getByRole("cell", { name: given.formula_team })).toBeVisible();
  await audit(page);
  const csv = await download(page, link(page, "Export CSV", "导出 CSV"));
  expect([...csv.subarray(0, 3)]).toEqual([0xef, 0xbb, 0xbf]);
  expect(String(csv)).toContain(`'${given.formula_team}`);
});

test("an admin prices a card and invites a user, who sets a password", async ({
  page,
  foresee,
}) => {
  const dialog = page.getByRole("dialog");
  await signIn(page, "admin");
  await go(page, "Administration", "管理");
  await link(page, "Prices", "价格").click();
  await button(page, "Edit campus", "编辑 campus").click();
  const prices = dialog.getByRole("textbox");
  const listed = await prices.inputValue();
  foresee(/status of 400.*\/apply$/);
  await prices.fill(`${listed}\nRTX409O：1.5`);
  await button(dialog, "Save", "保存").click();
  await expect(prices).toHaveAccessibleDescription(new RegExp(say("did you mean", "是不是")));
  await prices.fill(`${listed}\nRTX4090：1.5`);
  await button(dialog, "Save", "保存").click();
  await expect(page.getByRole("row", { name: "RTX4090-24G" })).toContainText("¥1.50");

  await link(page, "Users", "用户").click();
  await button(page, "New user", "新建用户").click();
  await field(dialog, "Name", "用户名").fill(given.student);
  await button(dialog, "Save", "保存").click();
  await expect(field(dialog, "Name", "用户名")).toHaveAccessibleDescription(
    say("This name is taken.", "该名称已被使用。"),
  );
  await field(dialog, "Name", "用户名").fill("新同学");
  await audit(page);
  await button(dialog, "Save", "保存").click();

  await page.goto(await dialog.locator("code").innerText());
  await button(page, "Continue", "继续").click();
  await link(page, "Set a password for next time.", "请设置密码，方便下次登录。").click();
  await button(page, "Set a password", "设置密码").click();
  await field(dialog, "New password", "新密码").fill("春眠不觉晓 correct horse");
  await field(dialog, "Once more", "再次输入").fill("春眠不觉晓 correct horse");
  await button(dialog, "Save", "保存").click();
  await button(dialog, "Done", "完成").click();
  await page.evaluate(() => localStorage.clear());
  await signIn(page, "新同学", "春眠不觉晓 correct horse");
});

test("an admin's form undoes nothing that another has changed meanwhile", async ({ page }) => {
  await signIn(page, "admin");
  await page.goto("/#/policies");
  await field(page, "Time for a job to stop", "作业停止宽限期").fill("45s");
  const run = (input: string, ...words: string[]) =>
    execFileSync(given.program, words, { env: given.admin_env, input });
  run("{kind: Pool, queue: fifo}\n---\n{kind: Team, name: 'a%2Fb / ?#'}", "apply", "-f", "-");
  await button(page, "Save", "保存").click();
  await expect(page.getByText(say("Saved.", "已保存。"))).toBeVisible();
  expect(JSON.parse(String(run("", "get", "Pool", "--json")))).toMatchObject([
    { queue: "fifo", grace: "45s" },
  ]);

  await go(page, "Teams", "团队");
  await link(page, "a%2Fb / ?#").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("a%2Fb / ?#");
});

test("what is asked for early is what the page then wants", async ({ page }) => {
  await signIn(page, "admin");
  for (const [address, route] of [
    ["", "/overview"],
    ["nodes", "/overview"],
    ["inventory", "/reports/inventory"],
    ["usage", "/reports/usage"],
  ]) {
    await page.goto("about:blank");
    await page.goto(`/#/${address}`);
    await expect(page.locator("main .panel").first()).toBeVisible();
    await expect(page.locator(".waiting")).toHaveCount(0);
    const asked = await page.evaluate(() =>
      performance.getEntriesByType("resource").map(({ name }) => name),
    );
    const reads = asked.filter((url) => url.includes(`/api/v1${route}`));
    expect(new Set(reads).size).toBe(1);
    expect(asked.indexOf(reads[0])).toBeLessThan(
      asked.findIndex((url) => url.includes("/notices")),
    );
  }
});

test("a dialog gives the focus back to its button", async ({ page }) => {
  await signIn(page, "admin");
  await page.goto("/#/users");
  await button(page, "New user", "新建用户").press("Enter");
  await expect(field(page.getByRole("dialog"), "Name", "用户名")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(button(page, "New user", "新建用户")).toBeFocused();
});
