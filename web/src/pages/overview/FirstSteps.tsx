// What a pool without nodes shows.
import { Button } from "@mantine/core";
import { Server } from "lucide-react";
import { Link } from "react-router";
import { useAccount } from "../../api/account";
import { t } from "../../lib/language";
import { Empty, Panel } from "../../ui/page";
import { AddMachine } from "../nodes/AddMachine";

function Go({ to, children }: { to: string; children: string }) {
  return (
    <Button component={Link} to={to} variant="default">
      {children}
    </Button>
  );
}

export function FirstSteps() {
  if (!useAccount().admin) {
    return (
      <Panel>
        <Empty icon={Server} title={t("This pool has no machines yet", "算力池中还没有机器")}>
          {t(
            "An admin has to add one. Jobs that are submitted now will wait for it.",
            "需要管理员先添加机器。现在提交的作业会排队等待。",
          )}
        </Empty>
      </Panel>
    );
  }
  const steps = [
    {
      title: t("Add a machine", "添加机器"),
      words: t(
        "Paste one line on each machine that has cards. It can also join only to be observed.",
        "在每台有显卡的机器上粘贴一行命令即可；也可以只观测、不接管。",
      ),
      button: <AddMachine />,
    },
    {
      title: t("Set up teams and invite people", "创建团队并邀请成员"),
      words: t(
        "Each team's quota is guaranteed, and lent to others while it is idle.",
        "每个团队的配额都有保障，闲置时会借给其他团队。",
      ),
      button: <Go to="/teams">{t("Teams", "团队")}</Go>,
    },
    {
      title: t("Hear of trouble", "接收告警"),
      words: t(
        "Send alerts to mail, DingTalk, WeCom, Feishu, Slack or Alertmanager.",
        "把告警发送到邮件、钉钉、企业微信、飞书、Slack 或 Alertmanager。",
      ),
      button: <Go to="/receivers">{t("Receivers", "通知渠道")}</Go>,
    },
  ];
  return (
    <Panel
      title={t("Your pool is running. It has no machines yet.", "算力池已启动，但还没有机器。")}
    >
      <ol className="steps">
        {steps.map(({ title, words, button }) => (
          <li key={title}>
            <div>
              <strong>{title}</strong>
              <p className="hint">{words}</p>
            </div>
            {button}
          </li>
        ))}
      </ol>
    </Panel>
  );
}
