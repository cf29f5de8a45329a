import { Boxes } from "lucide-react";
import { useAccount } from "../../api/account";
import { useList } from "../../api/live";
import type { Service } from "../../api/services";
import { latency, number } from "../../lib/format";
import { t } from "../../lib/language";
import { useSection } from "../../shell/sections";
import { Empty, Loaded, Page, Panel } from "../../ui/page";
import { LinkTo, State } from "../../ui/parts";
import { Table } from "../../ui/Table";
import { Deploy } from "./Deploy";

export function useServices() {
  return useList<Service>("/services");
}

export function NoModels() {
  return (
    <Empty icon={Boxes} title={t("No model is being served to you", "还没有可用的模型")}>
      {t(
        "Deploy one, and it answers in the chat and to any OpenAI client.",
        "部署模型后，即可在对话页或任何 OpenAI 客户端中使用。",
      )}
    </Empty>
  );
}

export function ServicesPage() {
  const { works } = useAccount();
  return (
    <Page {...useSection()} actions={works && <Deploy />}>
      <Panel>
        <Loaded of={useServices()}>
          {(services) => (
            <Table
              label={t("Models", "模型")}
              rows={services}
              keyOf={(service) => service.name}
              empty={<NoModels />}
              columns={[
                {
                  title: t("Name", "名称"),
                  cell: (service) => <LinkTo in="services" name={service.name} />,
                },
                { title: t("Team", "团队"), cell: (service) => service.team, minor: true },
                { title: t("State", "状态"), cell: (service) => <State of={service.state} /> },
                {
                  title: t("Replicas", "副本"),
                  numeric: true,
                  cell: ({ ready, wanted }) => `${ready} / ${wanted}`,
                },
                {
                  title: t("Requests, last hour", "近一小时请求"),
                  numeric: true,
                  minor: true,
                  cell: (service) => number(service.answered),
                },
                {
                  title: t("First token, p95", "首字延迟 p95"),
                  numeric: true,
                  minor: true,
                  cell: (service) => latency(service.first_token?.p95),
                },
              ]}
            />
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}
