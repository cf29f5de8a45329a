import { Checkbox } from "@mantine/core";
import { Server } from "lucide-react";
import { useAccount } from "../../api/account";
import { useOverview } from "../../api/pool";
import type { Health, MapNode } from "../../api/pool";
import { amounts, measured, nothing } from "../../lib/format";
import { t } from "../../lib/language";
import { healthWord, word } from "../../lib/words";
import { useSection } from "../../shell/sections";
import { matches, SearchBox, useParameter } from "../../ui/filters";
import { Empty, Loaded, Page, Panel } from "../../ui/page";
import { Aside, LinkTo, Meter, State } from "../../ui/parts";
import { Table } from "../../ui/Table";
import { AddMachine } from "./AddMachine";

export function HealthState({ of }: { of: Health }) {
  return <State of={healthWord(of)} />;
}

function worstOf({ cards }: MapNode): Health | undefined {
  const order = ["failed", "warning", "unknown", "ok"] as const;
  return order.find((health) => cards.some((card) => card.health === health));
}

function needsAttention(node: MapNode): boolean {
  const worst = worstOf(node);
  return ["offline", "blocked"].includes(node.state) || worst === "failed" || worst === "warning";
}

function cardsOf({ cards, simulated }: MapNode): string {
  const models = new Map<string, number>();
  for (const { model } of cards) models.set(model, (models.get(model) ?? 0) + 1);
  return amounts(Object.fromEntries(models)) + (simulated ? ` · ${word("simulated")}` : "");
}

function NodeTable({ nodes }: { nodes: MapNode[] }) {
  return (
    <Table
      label={t("Machines", "机器")}
      rows={nodes}
      keyOf={(node) => node.name}
      empty={<Empty icon={Server} title={t("No node matches", "没有匹配的节点")} />}
      columns={[
        {
          title: t("Node", "节点"),
          cell: (node) => (
            <>
              <LinkTo in="nodes" name={node.name} />
              <Aside>{node.cards.length > 0 && cardsOf(node)}</Aside>
            </>
          ),
        },
        { title: t("Cluster", "集群"), cell: (node) => node.cluster, minor: true },
        { title: t("State", "状态"), cell: (node) => <State of={node.state} /> },
        {
          title: t("Health", "健康"),
          cell: (node) =>
            node.cards.length ? <HealthState of={worstOf(node) ?? "unknown"} /> : nothing,
        },
        {
          title: t("Hottest card", "最高温度"),
          numeric: true,
          minor: true,
          cell: ({ cards }) => {
            const readings = cards.flatMap((card) => card.temperature_c ?? []);
            return measured(readings.length ? Math.max(...readings) : null, " °C");
          },
        },
        {
          title: t("In use", "使用中"),
          numeric: true,
          minor: true,
          cell: ({ cards }) => {
            const held = cards.filter((card) => card.holders).length;
            return (
              <>
                {held} / {cards.length}
                <Meter part={held} whole={cards.length} />
              </>
            );
          },
        },
      ]}
    />
  );
}

export function NodesPage() {
  const { admin } = useAccount();
  const [wanted, setWanted] = useParameter("find");
  const [troubled, setTroubled] = useParameter("troubled");
  const shown = (node: MapNode) =>
    matches(wanted, node.name, node.cluster, cardsOf(node)) && (!troubled || needsAttention(node));
  const none = (
    <Empty icon={Server} title={t("No machines yet", "还没有机器")}>
      {admin
        ? t(
            "Choose “Add a machine” for the line to paste on it.",
            "点击“添加机器”，获取在机器上粘贴的命令。",
          )
        : t("An admin has to add one.", "需要管理员先添加机器。")}
    </Empty>
  );
  return (
    <Page {...useSection()} actions={admin && <AddMachine />}>
      <Panel>
        <Loaded of={useOverview()}>
          {({ nodes }) =>
            nodes.length === 0 ? (
              none
            ) : (
              <>
                <div className="row">
                  <SearchBox
                    label={t("Node, cluster or model", "节点、集群或型号")}
                    value={wanted}
                    onChange={setWanted}
                  />
                  <Checkbox
                    label={t("Only those in trouble", "只看异常节点")}
                    checked={troubled !== ""}
                    onChange={({ target }) => setTroubled(target.checked ? "1" : "")}
                  />
                </div>
                <NodeTable nodes={nodes.filter(shown)} />
              </>
            )
          }
        </Loaded>
      </Panel>
    </Page>
  );
}
