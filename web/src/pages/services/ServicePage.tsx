import { Button, TextInput } from "@mantine/core";
import { Link, useNavigate } from "react-router";
import { useAccount } from "../../api/account";
import { path, send } from "../../api/client";
import { deleteDocument } from "../../api/documents";
import { useRecord } from "../../api/live";
import type { Replica, Service } from "../../api/services";
import { History } from "../../charts/History";
import { cardsText, latency, nothing, number } from "../../lib/format";
import { t } from "../../lib/language";
import { said } from "../../lib/phrases";
import { filled } from "../../lib/typed";
import { Confirm, DialogForm, Opener } from "../../ui/dialogs";
import { useForm } from "../../ui/form";
import { Notice } from "../../ui/Notice";
import { useSegment } from "../../ui/filters";
import { Loaded, Page, Panel } from "../../ui/page";
import { Aside, LinkTo, Snippet, Stat, State } from "../../ui/parts";
import { Table } from "../../ui/Table";

function ScaleForm({ service: { name, range } }: { service: Service }) {
  const form = useForm({ min: String(range.min), max: String(range.max) });
  return (
    <DialogForm
      form={form}
      verb={t("Save", "保存")}
      act={(values) =>
        send("POST", path`/services/${name}/scale`, {
          replicas: values.max.trim() === "0" ? 0 : filled(values),
        })
      }
    >
      <div className="fields">
        <TextInput
          label={t("Fewest replicas", "最少副本数")}
          description={t("With 0 it sleeps when idle.", "为 0 时空闲即休眠。")}
          inputMode="numeric"
          data-autofocus
          {...form.text("min")}
        />
        <TextInput
          label={t("Most replicas", "最多副本数")}
          description={t("With 0 it is stopped.", "为 0 时停止服务。")}
          inputMode="numeric"
          {...form.text("max")}
        />
      </div>
    </DialogForm>
  );
}

function Actions({ service }: { service: Service }) {
  const { actsFor, works } = useAccount();
  const navigate = useNavigate();
  const { name } = service;
  const remove = async () => {
    await deleteDocument("Service", name);
    await navigate("/services");
  };
  return (
    <>
      {actsFor(service.team) && (
        <>
          <Opener label={t("Scale", "扩缩容")} variant="default">
            <ScaleForm service={service} />
          </Opener>
          <Confirm
            label={t("Restart", "重启")}
            act={() => send("POST", path`/services/${name}/restart`)}
          >
            {t(
              "Its replicas are replaced, and no request is dropped.",
              "副本将被依次替换，不会中断请求。",
            )}
          </Confirm>
          <Confirm danger label={t("Delete", "删除")} act={remove}>
            {t(
              `${name} goes once the requests under way have finished.`,
              `${name} 将在处理完当前请求后删除。`,
            )}
          </Confirm>
        </>
      )}
      {works && service.protocol === "openai" && (
        <Button component={Link} to={path`/chat?model=${name}`}>
          {t("Chat", "对话")}
        </Button>
      )}
    </>
  );
}

function Replicas({ replicas }: { replicas: Replica[] }) {
  return (
    <Panel title={t("Replicas", "副本")}>
      <Table
        label={t("Replicas", "副本")}
        rows={replicas}
        columns={[
          { title: t("Job", "作业"), cell: (replica) => <LinkTo in="jobs" name={replica.job} /> },
          {
            title: t("State", "状态"),
            cell: (replica) => (
              <>
                <State of={replica.state} />
                <Aside>{said(replica.reason)}</Aside>
              </>
            ),
          },
          {
            title: t("Node", "节点"),
            cell: ({ node }) => (node ? <LinkTo in="nodes" name={node} /> : nothing),
          },
          { title: t("Cards", "卡"), cell: (replica) => cardsText(replica.gpus), minor: true },
          {
            title: t("In flight", "处理中"),
            cell: (replica) => number(replica.in_flight),
            numeric: true,
          },
        ]}
      />
    </Panel>
  );
}

function Shown({ service }: { service: Service }) {
  const { money } = useAccount();
  const { name, setback, range } = service;
  const badges = (
    <>
      <State of={service.state} />
      {service.simulated && <State of="simulated" />}
    </>
  );
  return (
    <Page
      title={name}
      above={["/services", t("Services", "服务")]}
      badges={badges}
      actions={<Actions service={service} />}
    >
      {setback && service.state !== "ready" && (
        <Notice tone="bad" title={t("A replica failed", "有副本启动失败")}>
          {said(setback.reason)}{" "}
          {setback.job && (
            <Link to={path`/jobs/${setback.job}/log`}>{t("Its log", "查看日志")}</Link>
          )}
        </Notice>
      )}
      {service.rolled_back && (
        <Notice tone="wait" title={t("The last update was rolled back", "上次更新已回滚")}>
          {service.rolled_back}
        </Notice>
      )}
      <div className="stats">
        <Stat
          label={t("Replicas ready", "就绪副本")}
          value={`${service.ready} / ${service.wanted}`}
          note={
            range.min < range.max &&
            t(`from ${range.min} to ${range.max}`, `范围 ${range.min} 至 ${range.max}`)
          }
        />
        <Stat
          label={t("Requests, last hour", "近一小时请求")}
          value={number(service.answered)}
          note={t(`${number(service.failed)} failed`, `失败 ${number(service.failed)} 次`)}
        />
        <Stat
          label={t("First token, p95", "首字延迟 p95")}
          value={latency(service.first_token?.p95)}
        />
        {service.cost != null && (
          <Stat label={t("Cost of its cards", "显卡费用")} value={money(service.cost)} />
        )}
      </div>
      <History
        title={t("Over time", "变化趋势")}
        route={path`/services/${name}/history`}
        charts={[
          {
            title: t("Time to the first token", "首字延迟"),
            format: latency,
            measures: { first_token_p50_s: "p50", first_token_p95_s: "p95" },
          },
          {
            title: t("Time for a whole answer", "完整响应时间"),
            format: latency,
            measures: { whole_p50_s: "p50", whole_p95_s: "p95" },
          },
          {
            title: t("Requests a second", "每秒请求数"),
            format: (rate) => number(rate),
            measures: {
              requests_per_second: t("All", "全部"),
              failures_per_second: t("Failed", "失败"),
            },
          },
          {
            title: t("Requests in flight", "处理中的请求"),
            format: (count) => number(count),
            measures: { in_flight: t("In flight", "处理中") },
          },
        ]}
      />
      {service.replicas && service.replicas.length > 0 && <Replicas replicas={service.replicas} />}
      <Panel
        title={t("From a program", "在程序中调用")}
        hint={t(
          `Use this base URL, a key, and the model “${name}”.`,
          `使用此地址、一个密钥，以及模型名“${name}”。`,
        )}
        actions={<Link to="/keys">{t("Keys", "密钥")}</Link>}
      >
        <Snippet>{service.url}</Snippet>
      </Panel>
    </Page>
  );
}

export function ServicePage() {
  const service = useRecord<Service>(path`/services/${useSegment(2)}`, undefined, { every: 2 });
  return <Loaded of={service}>{(found) => <Shown service={found} />}</Loaded>;
}
