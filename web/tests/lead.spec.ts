import {
  audit,
  button,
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

test("a lead requests quota, deploys a model and chats over a document", async ({ page }) => {
  await signIn(page, given.lead);
  const dialog = page.getByRole("dialog");

  await go(page, "Teams", "团队");
  await link(page, given.team).click();
  await expect(region(page, "Members", "成员")).toContainText(given.student);
  await button(page, "Request quota", "申请配额").click();
  await field(dialog, "Card model", "显卡型号").fill("RTX4090-24G");
  await field(dialog, "For how long", "使用期限").fill("14d");
  await field(dialog, "Reason", "申请理由").fill(markup);
  await audit(page);
  await button(dialog, "Send the request", "提交申请").click();
  await expect(page.getByRole("row", { name: markup })).toContainText(say("Requested", "待审批"));
  await expect(button(page, "Approve", "批准")).toHaveCount(0);
  await audit(page);

  await go(page, "Services", "服务");
  await button(page, "Deploy a model", "部署模型").click();
  await field(dialog, "Name", "名称").fill("tiny");
  await field(dialog, "Engine", "推理引擎").selectOption("llama.cpp");
  await field(dialog, "Model", "模型").fill(given.model);
  await field(dialog, "Cards for each replica", "每个副本的卡").fill("T4:0.5");
  await field(dialog, "Environment", "运行环境").selectOption("llama");
  await dialog.getByText(say("More options", "更多选项")).click();
  await field(dialog, "Context, in tokens", "上下文长度（token）").fill("1024");
  await audit(page);
  await button(dialog, "Deploy", "部署").click();
  await expect(region(page, "Replicas", "副本")).toContainText(say("Ready", "就绪"));

  await go(page, "Services", "服务");
  await link(page, "Knowledge", "知识库").click();
  await button(page, "New knowledge base", "新建知识库").click();
  await field(dialog, "Name", "名称").fill("手册");
  await button(dialog, "Create", "创建").click();
  const passage = `The cluster room is B204. 机房在 B204。 ${markup}`;
  await expect(button(page, "Upload", "上传")).toBeVisible();
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "指南 <i>.txt", mimeType: "text/plain", buffer: Buffer.from(passage) });
  await expect(page.getByRole("row", { name: "指南 <i>.txt" })).toContainText(say("Ready", "就绪"));
  await audit(page);

  await link(page, "Ask it", "向它提问").click();
  await field(page, "Message", "消息").fill(say("Where is the cluster room?", "机房在哪里？"));
  await page.keyboard.press("Enter");
  const talk = page.getByRole("log");
  await talk.getByText("[1] 指南 <i>.txt").click();
  await expect(talk.getByText(passage)).toBeVisible();
  await expect(talk.locator(".answer[aria-busy=false] > p")).not.toBeEmpty();
  await expect(talk.getByRole("alert")).toHaveCount(0);

  // No model of random weights can be made to say this, so this one answer is a stand-in's.
  const chunk = JSON.stringify({ choices: [{ delta: { content: markup } }] });
  await page.route("**/v1/chat/completions", (route) =>
    route.fulfill({ body: `data: ${chunk}\n\ndata: [DONE]\n\n` }),
  );
  await field(page, "Message", "消息").fill("again");
  await button(page, "Send", "发送").click();
  await expect(talk.locator(".answer > p").last()).toHaveText(markup);
  await audit(page);

  await link(page, "Keys", "密钥").click();
  await button(page, "New key", "新建密钥").click();
  await button(dialog, "Create", "创建").click();
  const key = (await dialog.locator("code").innerText()).split("OPENAI_API_KEY=")[1];
  const models = await page.request.get("/v1/models", {
    headers: { authorization: `Bearer ${key}` },
  });
  expect((await models.json()).data[0].id).toBe("tiny");
  await button(dialog, "Done", "完成").click();

  await link(page, "Models", "模型").click();
  await link(page, "tiny").click();
  await expect(
    page.getByRole("img", { name: say("Time to the first token", "首字延迟") }),
  ).toBeVisible();
  await button(page, "Scale", "扩缩容").click();
  await field(dialog, "Fewest replicas", "最少副本数").fill("0");
  await field(dialog, "Most replicas", "最多副本数").fill("0");
  await button(dialog, "Save", "保存").click();
  await expect(page.getByText(say("Stopped", "已停止"), { exact: true })).toBeVisible();
  await audit(page);
});
