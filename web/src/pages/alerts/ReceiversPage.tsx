import { Checkbox, MultiSelect, NativeSelect, TextInput } from "@mantine/core";
import { Plus, Send } from "lucide-react";
import { useAccount } from "../../api/account";
import { path, send } from "../../api/client";
import { deleteDocument, saveDocument, useDocuments, useNames } from "../../api/documents";
import { useList } from "../../api/live";
import { moment, number } from "../../lib/format";
import { language, languages, t } from "../../lib/language";
import { listIn, unlessEmpty } from "../../lib/typed";
import { useSection } from "../../shell/sections";
import { Confirm, DialogForm, Opener } from "../../ui/dialogs";
import { useForm } from "../../ui/form";
import { Notice } from "../../ui/Notice";
import { Empty, Loaded, Page, Panel } from "../../ui/page";
import { Aside, More } from "../../ui/parts";
import { Table } from "../../ui/Table";

interface Receiver {
  name: string;
  type: string;
  url: string;
  username?: string;
  secret?: string;
  plaintext?: boolean;
  from?: string;
  to?: string[];
  hears?: string[];
  teams?: string[];
  language?: string;
}

interface Standing {
  name: string;
  waiting: number;
  last_sent: number | null;
  last_error: string | null;
}

function media(): Record<string, [name: string, example: string]> {
  return {
    mail: [t("Mail", "邮件"), "smtps://mail.example.edu:465"],
    dingtalk: [t("DingTalk", "钉钉"), "https://oapi.dingtalk.com/robot/send?access_token=…"],
    wecom: [t("WeCom", "企业微信"), "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=…"],
    feishu: [t("Feishu", "飞书"), "https://open.feishu.cn/open-apis/bot/v2/hook/…"],
    slack: ["Slack", "https://hooks.slack.com/services/…"],
    alertmanager: ["Alertmanager", "http://alerts.example.edu:9093"],
    webhook: ["Webhook", "https://example.edu/hook"],
    syslog: ["Syslog", "udp://logs.example.edu:514"],
  };
}

function topics(): Record<string, string> {
  return { alerts: t("Alerts", "告警"), notices: t("Notices of jobs", "作业通知") };
}

function ReceiverForm({ receiver }: { receiver?: Receiver }) {
  const form = useForm({
    name: receiver?.name ?? "",
    type: receiver?.type ?? "mail",
    url: receiver?.url ?? "",
    username: receiver?.username ?? "",
    secret: receiver?.secret ?? "",
    plaintext: receiver?.plaintext ?? false,
    from: receiver?.from ?? "",
    to: receiver?.to?.join(", ") ?? "",
    hears: receiver?.hears ?? ["alerts"],
    teams: receiver?.teams ?? [],
    language: receiver?.language ?? language(),
  });
  const { type } = form.values;
  const mail = type === "mail";
  const signed = !["wecom", "slack", "syslog"].includes(type);
  const save = (values: typeof form.values) =>
    saveDocument("Receiver", receiver?.name, {
      ...values,
      name: values.name.trim(),
      url: values.url.trim(),
      username: mail ? unlessEmpty(values.username) : receiver?.username,
      secret: (signed && values.secret) || undefined,
      plaintext: mail && values.plaintext,
      from: mail ? unlessEmpty(values.from) : undefined,
      to: mail ? listIn(values.to) : [],
    });
  return (
    <DialogForm form={form} verb={t("Save", "保存")} act={save}>
      <div className="fields">
        {!receiver && (
          <>
            <TextInput label={t("Name", "名称")} data-autofocus {...form.text("name")} />
            <NativeSelect
              label={t("Kind", "类型")}
              data={Object.entries(media()).map(([value, [label]]) => ({ value, label }))}
              {...form.text("type")}
            />
          </>
        )}
        <TextInput
          className="whole"
          label={t("Address", "地址")}
          placeholder={media()[type]?.[1]}
          {...form.text("url")}
        />
        {mail && (
          <>
            <TextInput
              label={t("From", "发件人")}
              placeholder="gpuyard@example.edu"
              {...form.text("from")}
            />
            <TextInput
              label={t("Alerts go to", "告警收件人")}
              placeholder={t("The admins", "所有管理员")}
              {...form.text("to")}
            />
            <TextInput
              label={t("User name", "用户名")}
              autoComplete="off"
              {...form.text("username")}
            />
          </>
        )}
        {signed && (
          <TextInput
            label={mail ? t("Password", "密码") : t("Secret, if it has one", "签名密钥（如有）")}
            type="password"
            autoComplete="new-password"
            {...form.text("secret")}
          />
        )}
      </div>
      <Checkbox.Group label={t("It hears", "接收内容")} {...form.several("hears")}>
        <div className="checks">
          {Object.entries(topics()).map(([value, label]) => (
            <Checkbox key={value} value={value} label={label} />
          ))}
        </div>
      </Checkbox.Group>
      <More>
        <NativeSelect label={t("Language", "语言")} data={languages} {...form.text("language")} />
        <MultiSelect
          label={t("Only these teams' notices", "仅限这些团队的通知")}
          data={useNames("Team")}
          {...form.several("teams")}
        />
        {mail && (
          <Checkbox label={t("Send without TLS", "不使用 TLS 发送")} {...form.check("plaintext")} />
        )}
      </More>
    </DialogForm>
  );
}

function TestForm({ name }: { name: string }) {
  return (
    <DialogForm
      form={useForm({})}
      verb={t("Send", "发送")}
      act={() =>
        send<{ sent: boolean; error: string | null }>("POST", path`/receivers/${name}/test`)
      }
      outcome={({ sent, error }) => (
        <Notice tone={sent ? "good" : "bad"}>
          {sent ? t("It was taken.", "已成功发送。") : error}
        </Notice>
      )}
    >
      <p>{t(`A test message goes to ${name}.`, `将向 ${name} 发送一条测试消息。`)}</p>
    </DialogForm>
  );
}

export function ReceiversPage() {
  const { admin } = useAccount();
  const standings = useList<Standing>("/receivers").data;
  const standing = ({ name }: Receiver) => standings?.find((one) => one.name === name);
  const add = (
    <Opener label={t("New receiver", "新建渠道")} leftSection={<Plus size={16} />}>
      <ReceiverForm />
    </Opener>
  );
  const none = (
    <Empty icon={Send} title={t("Alerts go nowhere yet", "告警还没有发送渠道")}>
      {t(
        "Send them to what you already use: mail, DingTalk, WeCom, Feishu, Slack, Alertmanager, a webhook or syslog.",
        "可发送到你已在使用的渠道：邮件、钉钉、企业微信、飞书、Slack、Alertmanager、Webhook 或 Syslog。",
      )}
    </Empty>
  );
  return (
    <Page {...useSection()} actions={admin && add}>
      <Panel>
        <Loaded of={useDocuments<Receiver>("Receiver")}>
          {(receivers) => (
            <Table
              label={t("Receivers", "通知渠道")}
              rows={receivers}
              keyOf={(receiver) => receiver.name}
              empty={none}
              columns={[
                {
                  title: t("Name", "名称"),
                  cell: (receiver) => (
                    <>
                      {receiver.name}
                      <Aside>{standing(receiver)?.last_error}</Aside>
                    </>
                  ),
                },
                { title: t("Kind", "类型"), cell: ({ type }) => media()[type]?.[0] ?? type },
                {
                  title: t("It hears", "接收内容"),
                  cell: ({ hears = [] }) => hears.map((topic) => topics()[topic]).join(", "),
                  minor: true,
                },
                {
                  title: t("Last sent", "最近发送"),
                  cell: (receiver) => moment(standing(receiver)?.last_sent),
                  minor: true,
                },
                {
                  title: t("Waiting", "待发送"),
                  cell: (receiver) => number(standing(receiver)?.waiting),
                  numeric: true,
                  minor: true,
                },
                admin && {
                  cell: (receiver) => (
                    <>
                      <Opener small label={t("Test", "测试")}>
                        <TestForm name={receiver.name} />
                      </Opener>
                      <Opener
                        small
                        label={t("Edit", "编辑")}
                        title={t("Edit ", "编辑 ") + receiver.name}
                      >
                        <ReceiverForm receiver={receiver} />
                      </Opener>
                      <Confirm
                        small
                        danger
                        label={t("Delete", "删除")}
                        act={() => deleteDocument("Receiver", receiver.name)}
                      >
                        {t(
                          `Nothing more is sent to ${receiver.name}.`,
                          `将不再向 ${receiver.name} 发送消息。`,
                        )}
                      </Confirm>
                    </>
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
