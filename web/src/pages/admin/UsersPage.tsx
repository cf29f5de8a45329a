import { MultiSelect, NativeSelect, TextInput } from "@mantine/core";
import { Plus } from "lucide-react";
import { useAccount } from "../../api/account";
import { path, send } from "../../api/client";
import {
  changeDocument,
  createDocument,
  deleteDocument,
  useDocuments,
  useNames,
} from "../../api/documents";
import { moment, nothing } from "../../lib/format";
import { t } from "../../lib/language";
import { unlessEmpty } from "../../lib/typed";
import { choices, word } from "../../lib/words";
import { useSection } from "../../shell/sections";
import { Confirm, DialogForm, Opener } from "../../ui/dialogs";
import { matches, SearchBox, useParameter } from "../../ui/filters";
import { useForm } from "../../ui/form";
import { Loaded, Page, Panel } from "../../ui/page";
import { Aside, Snippet } from "../../ui/parts";
import { Table } from "../../ui/Table";

interface User {
  name: string;
  role: string;
  teams: string[];
  unix?: string;
  email?: string;
}

interface SignInLink {
  user: string;
  path: string;
  expires_at: number;
}

function invite(user: string): Promise<SignInLink> {
  return send<SignInLink>("POST", "/sign-in-links", { user, expires: "3d" });
}

function invitation({ user, path, expires_at }: SignInLink) {
  const until = moment(expires_at);
  return (
    <>
      <p>
        {t(
          `Give this link to ${user}, and to nobody else. It works once, before ${until}, and lets them set a password.`,
          `请把此链接单独发给 ${user}。它在 ${until} 之前可使用一次，登录后可设置密码。`,
        )}
      </p>
      <Snippet>{location.origin + path}</Snippet>
    </>
  );
}

function UserForm({ user }: { user?: User }) {
  const form = useForm({
    name: user?.name ?? "",
    role: user?.role ?? "member",
    teams: user?.teams ?? ["default"],
    email: user?.email ?? "",
    unix: user?.unix ?? "",
  });
  const save = async (values: typeof form.values) => {
    const name = values.name.trim();
    const fields = {
      ...values,
      name,
      email: unlessEmpty(values.email),
      unix: unlessEmpty(values.unix),
    };
    if (user) return void (await changeDocument("User", user.name, fields));
    await createDocument("User", fields);
    return invite(name);
  };
  return (
    <DialogForm
      form={form}
      verb={t("Save", "保存")}
      act={save}
      outcome={(link) => link && invitation(link)}
    >
      <div className="fields">
        {!user && <TextInput label={t("Name", "用户名")} data-autofocus {...form.text("name")} />}
        <NativeSelect
          label={t("Role", "角色")}
          data={choices(["member", "lead", "auditor", "admin"])}
          {...form.text("role")}
        />
        <MultiSelect
          className="whole"
          label={t("Teams", "团队")}
          data={useNames("Team")}
          searchable
          {...form.several("teams")}
        />
        <TextInput
          label={t("Mail address", "邮箱")}
          description={t("For notices of their jobs.", "用于接收作业通知。")}
          {...form.text("email")}
        />
        <TextInput
          label={t("Unix account", "Unix 账户")}
          description={t(
            "That their jobs run as. Left empty: one of their own.",
            "作业以此账户运行；留空则使用独立账户。",
          )}
          {...form.text("unix")}
        />
      </div>
    </DialogForm>
  );
}

function LinkForm({ user }: { user: string }) {
  const form = useForm({ lock: "" });
  const make = async ({ lock }: { lock: string }) => {
    if (lock) await send("DELETE", path`/users/${user}/password`);
    return invite(user);
  };
  return (
    <DialogForm form={form} verb={t("Make the link", "生成链接")} act={make} outcome={invitation}>
      <NativeSelect
        label={t("Their password and sessions", "现有密码和登录状态")}
        data={[
          { value: "", label: t("Keep them", "保留") },
          { value: "yes", label: t("Take them away", "清除并强制退出") },
        ]}
        {...form.text("lock")}
      />
    </DialogForm>
  );
}

function UserActions({ user }: { user: User }) {
  const { name } = user;
  return (
    <>
      <Opener small label={t("Edit", "编辑")} title={t("Edit ", "编辑 ") + name}>
        <UserForm user={user} />
      </Opener>
      <Opener
        small
        label={t("Sign-in link", "登录链接")}
        title={t(`Sign-in link for ${name}`, `${name} 的登录链接`)}
      >
        <LinkForm user={name} />
      </Opener>
      <Confirm small danger label={t("Delete", "删除")} act={() => deleteDocument("User", name)}>
        {t(
          `${name} loses all access at once. What they used stays in the ledger.`,
          `${name} 将立即失去所有权限，其用量记录会保留。`,
        )}
      </Confirm>
    </>
  );
}

export function UsersPage() {
  const { admin } = useAccount();
  const [wanted, setWanted] = useParameter("find");
  const add = (
    <Opener label={t("New user", "新建用户")} leftSection={<Plus size={16} />}>
      <UserForm />
    </Opener>
  );
  return (
    <Page {...useSection()} actions={admin && add}>
      <Panel>
        <div className="row">
          <SearchBox
            label={t("Name or team", "用户名或团队")}
            value={wanted}
            onChange={setWanted}
          />
        </div>
        <Loaded of={useDocuments<User>("User")}>
          {(users) => (
            <Table
              label={t("Users", "用户")}
              rows={users.filter((user) => matches(wanted, user.name, ...user.teams))}
              keyOf={(user) => user.name}
              empty={<p className="hint">{t("No user matches.", "没有匹配的用户。")}</p>}
              columns={[
                {
                  title: t("Name", "用户名"),
                  cell: (user) => (
                    <>
                      {user.name}
                      <Aside>{user.email}</Aside>
                    </>
                  ),
                },
                { title: t("Role", "角色"), cell: (user) => word(user.role) },
                { title: t("Teams", "团队"), cell: (user) => user.teams.join(", "), minor: true },
                {
                  title: t("Unix account", "Unix 账户"),
                  cell: (user) => user.unix ?? nothing,
                  minor: true,
                },
                admin && { cell: (user) => <UserActions user={user} /> },
              ]}
            />
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}
