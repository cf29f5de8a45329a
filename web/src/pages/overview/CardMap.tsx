// Every card, by cluster and node.
import "./overview.css";

import { SegmentedControl } from "@mantine/core";
import { Link } from "react-router";
import { path } from "../../api/client";
import type { MapNode } from "../../api/pool";
import { counted, sum } from "../../lib/format";
import { t } from "../../lib/language";
import { word } from "../../lib/words";
import { matches, SearchBox, useParameter } from "../../ui/filters";
import { Panel } from "../../ui/page";
import { State } from "../../ui/parts";
import { colouredTeams, describeCard, layersOf, legendOf } from "./colouring";
import type { View } from "./colouring";
import { DenseMap } from "./DenseMap";

/** With more nodes than this, they are drawn small and without their names. */
const mostNamed = 60;

function Tile({ node, view, teams }: { node: MapNode; view: View; teams: string[] }) {
  const models = [...new Set(node.cards.map((card) => card.model))].join(", ");
  const held = node.cards.filter((card) => card.holders).length;
  const inUse = t(
    `${held} of ${node.cards.length} in use`,
    `${node.cards.length} 张卡中 ${held} 张在用`,
  );
  return (
    <Link
      className="tile"
      to={path`/nodes/${node.name}`}
      aria-label={`${node.name}, ${models}, ${word(node.state)}, ${inUse}`}
    >
      <span className="tile-name">
        <strong>{node.name}</strong>
        {node.state === "online" ? (
          <small>{models || t("No cards", "无显卡")}</small>
        ) : (
          <State of={node.state} />
        )}
      </span>
      <span className="cells">
        {node.cards.map((card) => (
          <i key={card.index} title={describeCard(card, node)}>
            {layersOf(card, node, view, teams).map(([paint, share], i) => (
              <i key={i} className={paint} style={{ height: `${100 * share}%` }} />
            ))}
          </i>
        ))}
      </span>
    </Link>
  );
}

export function CardMap({ nodes }: { nodes: MapNode[] }) {
  const [asked, setView] = useParameter("by", "holder");
  const view = asked === "load" || asked === "health" ? asked : "holder";
  const [wanted, setWanted] = useParameter("find");
  const teams = colouredTeams(nodes);

  const shown = nodes.filter(
    (node) =>
      !wanted || matches(wanted, node.name, node.cluster, ...node.cards.map((card) => card.model)),
  );
  const named = shown.length <= mostNamed;
  const clusters = [...new Set(shown.map((node) => node.cluster))].sort();
  const controls = (
    <>
      {(nodes.length > mostNamed || wanted) && (
        <SearchBox
          label={t("Node, cluster or model", "节点、集群或型号")}
          value={wanted}
          onChange={setWanted}
        />
      )}
      <SegmentedControl
        size="xs"
        aria-label={t("Colour by", "着色方式")}
        value={view}
        onChange={setView}
        data={[
          { value: "holder", label: t("Holder", "使用者") },
          { value: "load", label: t("Load", "负载") },
          { value: "health", label: t("Health", "健康") },
        ]}
      />
    </>
  );
  return (
    <Panel title={t("Cards", "显卡分布")} actions={controls}>
      <ul className={named ? "legend" : "legend flat"}>
        {legendOf(view, teams).map(([paint, meaning]) => (
          <li key={paint}>
            <i className={paint} />
            {meaning}
          </li>
        ))}
      </ul>
      {clusters.length === 0 && <p className="hint">{t("No node matches.", "没有匹配的节点。")}</p>}
      {clusters.map((cluster) => {
        const members = shown.filter((node) => node.cluster === cluster);
        const cards = sum(members, (node) => node.cards.length);
        return (
          <div key={cluster} className="cluster">
            <div className="row">
              <h3>{cluster}</h3>
              <span className="hint">
                {counted(members.length, "node", "个节点")} · {counted(cards, "card", "张卡")}
              </span>
              {members.some((node) => node.simulated) && <State of="simulated" />}
            </div>
            {named ? (
              <div className="tiles">
                {members.map((node) => (
                  <Tile key={node.name} node={node} view={view} teams={teams} />
                ))}
              </div>
            ) : (
              <DenseMap
                nodes={members}
                view={view}
                teams={teams}
                label={t(
                  `The cards of ${cluster}. Search for a node to see it alone.`,
                  `${cluster} 的显卡。搜索节点可单独查看。`,
                )}
              />
            )}
          </div>
        );
      })}
    </Panel>
  );
}
