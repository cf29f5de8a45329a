import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import {
  audit,
  button,
  download,
  expect,
  field,
  given,
  go,
  link,
  markup,
  region,
  say,
  signIn,
  test,
} from "./support";

const script = `echo '${markup}'; seq 3000; echo 第一轮; mkdir out; echo 0.93 > out/结果.txt
until [ -e stop ]; do sleep 0.1; done`;

test("a student submits a job, sees why it waits, reads its log and enters it", async ({
  page,
  foresee,
}) => {
  await signIn(page, given.student);
  await expect(link(page, "Administration", "管理")).toHaveCount(0);
  await audit(page);

  await link(page, "New job", "新建作业").click();
  await field(page, "Command", "命令").fill("sh train.sh");
  await field(page, "Name", "名称").fill(markup);
  await field(page, "Card model", "显卡型号").selectOption("T4");
  const outlook = region(page, "If you submit it now", "如果现在提交");
  await expect(outlook).toContainText("mixed · T4 × 1");
  await expect(outlook).toContainText("¥0.90");
  await field(page, "Card model", "显卡型号").selectOption("A100-80G");
  await expect(outlook).toContainText(say("The cards that it needs are taken", "所需的卡正被占用"));
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "train.sh", mimeType: "text/plain", buffer: Buffer.from(script) });
  await field(page, "Outputs to keep", "保留的输出").fill("out/");

  foresee(/status of 400.*\/(jobs|dry-run)$/);
  const limit = field(page, "Time limit", "时长上限");
  await limit.fill("90");
  await button(page, "Submit", "提交").click();
  await expect(limit).toHaveAccessibleDescription(new RegExp(say("needs a unit", "缺少单位")));
  await expect(limit).toBeFocused();
  await expect(field(page, "Command", "命令")).toHaveValue("sh train.sh");
  await audit(page);
  await limit.fill("90m");

  const line = await region(page, "The same from a terminal", "等效的命令行")
    .locator("code")
    .innerText();
  const dry = line.replace("gpuyard submit", `${given.program} submit --dry-run --json`);
  const same = JSON.parse(
    execFileSync("sh", ["-c", dry], { env: given.student_env, cwd: given.scratch }).toString(),
  );
  expect([same.name, same.misses[0].constraint]).toEqual([markup, "free_cards"]);

  await button(page, "Submit", "提交").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(markup);
  await expect(region(page, "Why it waits", "等待原因")).toContainText(
    say("big has 0 of 4 A100-80G free", "big 的 4 张 A100-80G 中有 0 张空闲"),
  );
  await expect(page.getByRole("columnheader", { name: say("Topology", "拓扑") })).toBeVisible();
  await audit(page);

  await link(page, "Log", "日志").click();
  await expect(page.getByText(say("It has not run", "作业尚未运行"))).toBeVisible();
  rmSync(given.gate);
  const log = page.getByRole("group", { name: say("Log", "日志") });
  await expect(log.getByText("第一轮")).toBeInViewport();
  await log.focus();
  await page.keyboard.press("Home");
  await expect(log.getByText(markup)).toBeInViewport();
  await field(page, "Find in the log", "在日志中查找").fill("1777");
  await page.keyboard.press("Enter");
  await expect(log.getByText("1777")).toBeInViewport();
  await audit(page);
  expect(String(await download(page, link(page, "Download", "下载")))).toContain(
    "\n3000\n第一轮\n",
  );

  await link(page, "Terminal", "终端").click();
  const screen = page.locator(".xterm-rows");
  await expect(screen).toContainText(/[$#]/);
  await page.keyboard.type(`printf '\\033[38;2;1;2;3m%s\\n' "$CUDA_VISIBLE_DEVICES-$((6*7))"\n`);
  await expect(screen).toContainText(/SIM-big-\d-42/);
  await page.keyboard.type("seq 400000; echo end-$?\n"); // more than the stream's window
  await expect(screen).toContainText("end-0");
  await audit(page);
  await page.keyboard.type("word=stop\n");
  await link(page, "Charts", "图表").click();
  await button(page, "中文", "English").click();
  await button(page, "English", "中文").click();
  await link(page, "Terminal", "终端").click();
  await page.locator(".xterm-screen").click();
  await page.keyboard.type("touch $word\n"); // it is still the same shell

  await link(page, "Outputs", "输出").click();
  expect(String(await download(page, link(page, "out/结果.txt")))).toBe("0.93\n");
  await go(page, "Jobs", "作业");
  await expect(page.getByRole("row", { name: markup })).toContainText(say("Succeeded", "已成功"));
  await page.getByRole("link", { name: say("Notices", "通知") }).click();
  await expect(page.getByRole("row", { name: markup }).first()).toBeVisible();
  await audit(page);
});

test("a lost connection is shown, loses nothing that was typed, and recovers", async ({
  page,
  context,
  foresee,
}) => {
  await signIn(page, given.student);
  await link(page, "New job", "新建作业").click();
  await field(page, "Command", "命令").fill("echo once > written");
  await field(page, "Cards", "卡数").fill("99");
  await button(page, "Submit", "提交").click();
  await expect(page.locator("form").getByRole("alert")).toContainText("99");
  await field(page, "Cards", "卡数").fill("0");
  await field(page, "Name", "名称").fill("once");
  await go(page, "Teams", "团队");
  await page.goBack();

  foresee(/ERR_INTERNET_DISCONNECTED|ERR_FAILED/);
  await context.setOffline(true);
  const banner = page.getByText(say("The connection is lost", "连接已断开"));
  await expect(banner).toBeVisible();
  await context.setOffline(false);
  await expect(banner).toBeHidden();

  // The server takes the job, and its reply is lost.
  await page.route("**/api/v1/jobs", (route) => route.fetch().then(() => route.abort()), {
    times: 1,
  });
  await button(page, "Submit", "提交").click();
  await expect(
    page.getByText(say("The server cannot be reached.", "无法连接服务器。")).first(),
  ).toBeVisible();
  await page.waitForResponse("**/dry-run"); // what is asked meanwhile changes nothing
  await button(page, "Submit", "提交").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("once");
  await go(page, "Jobs", "作业");
  await expect(link(page, "once")).toHaveCount(1);
  await expect(page.getByRole("row", { name: "once" })).toContainText(say("Succeeded", "已成功"));
});

test("a wrong password is named, and signing out leaves nothing to come back to", async ({
  page,
  foresee,
}) => {
  foresee(/status of 401/);
  await page.goto("/#/jobs");
  await field(page, "User name", "用户名").fill(given.student);
  await field(page, "Password", "密码").fill("not the password");
  await button(page, "Sign in", "登录").click();
  await expect(field(page, "Password", "密码")).toHaveAccessibleDescription(
    say("the name or the password is wrong", "用户名或密码错误"),
  );
  await audit(page);
  await field(page, "Password", "密码").fill(given.password);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(say("Jobs", "作业"));

  await page.goto("/#/users");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(
    say("No such page", "页面不存在"),
  );
  await button(page, given.student, given.student).click();
  await page.getByRole("menuitem", { name: say("Sign out", "退出登录") }).click();
  await expect(field(page, "Password", "密码")).toBeVisible();
  expect(await page.context().cookies()).toEqual([]);
});
