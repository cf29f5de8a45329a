import { NativeSelect, TextInput } from "@mantine/core";
import { KeyRound, Plus } from "lucide-react";
import { useAccount } from "../../api/account";
import { path, send } from "../../api/client";
import { useList } from "../../api/live";
import { moment, now, number } from "../../lib/format";
import { t } from "../../lib/language";
import { filled } from "../../lib/typed";
import { useSection } from "../../shell/sections";
import { Confirm, DialogForm, Opener } from "../../ui/dialogs";
import { useTeams } from "../../ui/filters";
import { useForm } from "../../ui/form";
import { Empty, Loaded, Page, Panel } from "../../ui/page";
import { Aside, More, Snippet } from "../../ui/parts";
import { Table } from "../../ui/Table";

export interface Credential {
  id: string;
  note?: string | null;
  created_at: number;
  expires_at?: number | null;
  revoked_at?: number | null;
}

export function isValid({ revoked_at, expires_at }: Credential): boolean {
  return !revoked_at && (expires_at ?? Infinity) > now();
}

export function expiryText({ expires_at }: Credential): string {
  return expires_at ? moment(expires_at) : t("Never", "永不");
}

interface Key extends Credential {
  team: string;
  created_by: string;
  tokens?: number | null;
  tokens_used: number;
}

function KeyForm() {
  const teams = useTeams();
  const form = useForm({
    note: "",
    team: teams[0] ?? "",
    expires: "",
    tokens: "",
    requests_per_minute: "",
  });
  return (
    <DialogForm
      form={form}
      verb={t("Create", "创建")}
      act={(values) => send<{ key: string; url: string }>("POST", "/keys", filled(values))}
      outcome={({ key, url }) => (
        <>
          <p>
            {t("Copy the key now. It is shown only this once.", "请立即复制密钥，它只显示这一次。")}
          </p>
          <Snippet>{`export OPENAI_BASE_URL=${url}\nexport OPENAI_API_KEY=${key}`}</Snippet>
        </>
      )}
    >
      <TextInput label={t("What it is for", "用途")} data-autofocus {...form.text("note")} />
      {teams.length > 1 && (
        <NativeSelect label={t("Team that pays", "付费团队")} data={teams} {...form.text("team")} />
      )}
      <More>
        <TextInput
          label={t("Expires after", "有效期")}
          placeholder="30d"
          {...form.text("expires")}
        />
        <TextInput
          label={t("Tokens in all", "token 总量上限")}
          inputMode="numeric"
          {...form.text("tokens")}
        />
        <TextInput
          label={t("Requests a minute", "每分钟请求上限")}
          inputMode="numeric"
          {...form.text("requests_per_minute")}
        />
      </More>
    </DialogForm>
  );
}

export function KeysPage() {
  const { works, handles } = useAccount();
  const create = (
    <Opener label={t("New key", "新建密钥")} leftSection={<Plus size={16} />}>
      <KeyForm />
    </Opener>
  );
  const none = (
    <Empty icon={KeyRound} title={t("No keys yet", "还没有密钥")}>
      {t(
        "A key lets a program use your team's models, and nothing else.",
        "密钥供程序调用团队可用的模型，不能做其他事。",
      )}
    </Empty>
  );
  return (
    <Page {...useSection()} actions={works && create}>
      <Panel>
        <Loaded of={useList<Key>("/keys", undefined, { every: 10 })}>
          {(keys) => (
            <Table
              label={t("Keys", "密钥")}
              rows={keys.filter(isValid).sort((one, other) => other.created_at - one.created_at)}
              keyOf={(key) => key.id}
              empty={none}
              columns={[
                {
                  title: t("Key", "密钥"),
                  cell: (key) => (
                    <>
                      {key.note ?? key.id}
                      <Aside>{key.note && key.id}</Aside>
                    </>
                  ),
                },
                {
                  title: t("Made by", "创建者"),
                  cell: (key) => `${key.created_by} · ${key.team}`,
                  minor: true,
                },
                { title: t("Expires", "到期"), cell: expiryText, minor: true },
                {
                  title: t("Tokens used", "已用 token"),
                  numeric: true,
                  cell: ({ tokens, tokens_used }) =>
                    number(tokens_used) + (tokens ? ` / ${number(tokens)}` : ""),
                },
                {
                  cell: ({ id, note, team, created_by: user }) =>
                    handles({ user, team }) && (
                      <Confirm
                        small
                        danger
                        label={t("Revoke", "吊销")}
                        act={() => send("DELETE", path`/keys/${id}`)}
                      >
                        {t(
                          `The key ${note ?? id} stops working at once.`,
                          `密钥 ${note ?? id} 将立即失效。`,
                        )}
                      </Confirm>
                    ),
                },
              ]}
            />
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}
