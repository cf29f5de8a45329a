import { Button, Checkbox, NativeSelect, TextInput } from "@mantine/core";
import { useState } from "react";
import { useAccount } from "../../api/account";
import { path, send } from "../../api/client";
import { useList, useRecord } from "../../api/live";
import { moment } from "../../lib/format";
import { languages, t } from "../../lib/language";
import { filled } from "../../lib/typed";
import { word } from "../../lib/words";
import { Confirm, DialogForm, Opener } from "../../ui/dialogs";
import { useForm } from "../../ui/form";
import { Loaded, Page, Panel } from "../../ui/page";
import { Facts, Snippet } from "../../ui/parts";
import { Table } from "../../ui/Table";
import type { IssuedToken } from "../nodes/AddMachine";
import { expiryText, isValid } from "../services/KeysPage";
import type { Credential } from "../services/KeysPage";
import { SetPassword } from "./Password";

interface Preferences {
  notices: string[];
  email: string | null;
  language: string | null;
}

function NoticeChoices({ notices, email, language }: Preferences) {
  const form = useForm({ notices, language: language ?? "" });
  const [saved, setSaved] = useState<unknown>(null);
  const kinds = {
    started: t("It starts", "开始运行"),
    ended: t("It ends", "运行结束"),
    evicted: t("It is evicted", "被抢占"),
    idle: t("Its cards are idle", "显卡闲置"),
  };
  const save = async (values: typeof form.values) => {
    await send("PUT", "/preferences", { ...values, language: values.language || null });
    setSaved(values);
  };
  const where = email
    ? t(
        `By mail to ${email}, or to your team's chat, if an admin has set that up.`,
        `若管理员已配置，将发送到 ${email} 或团队群。`,
      )
    : t("For mail, ask an admin to add your address.", "如需邮件通知，请联系管理员添加你的邮箱。");
  return (
    <form className="stack" onSubmit={form.submit(save)}>
      <Checkbox.Group
        label={t("Tell me about a job of mine when", "我的作业出现以下情况时通知我")}
        description={where}
        {...form.several("notices")}
      >
        <div className="checks">
          {Object.entries(kinds).map(([value, label]) => (
            <Checkbox key={value} value={value} label={label} />
          ))}
        </div>
      </Checkbox.Group>
      <NativeSelect
        maw={240}
        label={t("Language of mail", "邮件语言")}
        data={[{ value: "", label: t("The pool's choice", "跟随渠道设置") }, ...languages]}
        {...form.text("language")}
      />
      {form.problem}
      <div className="row">
        <Button type="submit" variant="default" loading={form.busy}>
          {t("Save", "保存")}
        </Button>
        <span className="hint" role="status">
          {saved === form.values && t("Saved.", "已保存。")}
        </span>
      </div>
    </form>
  );
}

function TokenForm() {
  const form = useForm({ note: "", expires: "" });
  return (
    <DialogForm
      form={form}
      verb={t("Create", "创建")}
      act={(values) => send<IssuedToken>("POST", "/tokens", filled(values))}
      outcome={({ url, token }) => (
        <>
          <p>{t("Run this in a terminal:", "在终端中运行：")}</p>
          <Snippet>{`gpuyard login ${url}`}</Snippet>
          <p>
            {t(
              "Paste this when it asks. It is shown only this once.",
              "在提示时粘贴以下令牌，它只显示这一次。",
            )}
          </p>
          <Snippet>{token}</Snippet>
        </>
      )}
    >
      <div className="fields">
        <TextInput label={t("What it is for", "用途")} data-autofocus {...form.text("note")} />
        <TextInput
          label={t("Expires after", "有效期")}
          placeholder="90d"
          {...form.text("expires")}
        />
      </div>
    </DialogForm>
  );
}

function Tokens() {
  const { user } = useAccount();
  const tokens = useList<Credential & { kind: string; subject: string }>("/tokens", undefined, {
    every: 30,
  });
  const create = (
    <Opener label={t("New token", "新建令牌")} variant="default">
      <TokenForm />
    </Opener>
  );
  return (
    <Panel
      title={t("Tokens", "令牌")}
      hint={t("For the command line and the API.", "用于命令行和 API。")}
      actions={create}
    >
      <Loaded of={tokens}>
        {(all) => (
          <Table
            label={t("Tokens", "令牌")}
            rows={all.filter(
              (token) => token.kind === "user" && token.subject === user && isValid(token),
            )}
            keyOf={(token) => token.id}
            columns={[
              { title: t("Token", "令牌"), cell: (token) => token.note ?? token.id },
              {
                title: t("Made", "创建时间"),
                cell: (token) => moment(token.created_at),
                minor: true,
              },
              { title: t("Expires", "到期"), cell: expiryText },
              {
                cell: ({ id, note }) => (
                  <Confirm
                    small
                    danger
                    label={t("Revoke", "吊销")}
                    act={() => send("DELETE", path`/tokens/${id}`)}
                  >
                    {t(
                      `The token ${note ?? id} stops working at once.`,
                      `令牌 ${note ?? id} 将立即失效。`,
                    )}
                  </Confirm>
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}

export function AccountPage() {
  const { user, role, teams } = useAccount();
  return (
    <Page title={t("Account", "账户")} actions={<SetPassword />}>
      <Panel>
        <Facts
          of={[
            [t("User name", "用户名"), user],
            [t("Role", "角色"), word(role)],
            [t("Teams", "团队"), teams.join(", ")],
          ]}
        />
      </Panel>
      <Panel title={t("Notices", "通知")}>
        <Loaded of={useRecord<Preferences>("/preferences", undefined, { every: 0 })}>
          {(preferences) => <NoticeChoices {...preferences} />}
        </Loaded>
      </Panel>
      <Tokens />
    </Page>
  );
}
