// Every card, by cluster and node.
import "./overview.css";

import { SegmentedControl } from "@mantine/core";
import { memo, useMemo } from "react";
import { path } from "../../api/client";
import type { MapCard, MapNode } from "../../api/pool";
import { counted, sum } from "../../lib/format";
import { language, t } from "../../lib/language";
import { word } from "../../lib/words";
import { matches, SearchBox, useParameter } from "../../ui/filters";
import { Panel } from "../../ui/page";
import { State } from "../../ui/parts";
import { colouredTeams, describeCard, legendOf, paintOf, teamPaint } from "./colouring";
import type { View } from "./colouring";

/** With more nodes than this, they are drawn without their names. */
const mostNamed = 60;

interface TileProps {
  node: MapNode;
  view: View;
  teams: string[];
  named: boolean;
  language: string;
}

function cell(card: MapCard, { node, view, teams }: TileProps) {
  const holders = view === "holder" ? (card.holders ?? []) : [];
  const whole = holders.find((holder) => holder.share == null);
  return (
    <i
      key={card.index}
      className={whole ? teamPaint(whole.team, teams) : paintOf(card, node, view)}
    >
      {!whole &&
        holders.map(({ job, team, share = 1 }) => (
          <b key={job} className={teamPaint(team, teams)} style={{ height: `${share * 100}%` }} />
        ))}
    </i>
  );
}

const Tile = memo(function Tile(props: TileProps) {
  const { node, named } = props;
  const models = [...new Set(node.cards.map((card) => card.model))].join(", ");
  const held = node.cards.filter((card) => card.holders).length;
  const inUse = t(
    `${held} of ${node.cards.length} in use`,
    `${node.cards.length} 张卡中 ${held} 张在用`,
  );
  return (
    <a
      className="tile"
      href={path`#/nodes/${node.name}`}
      aria-label={`${node.name}, ${models}, ${word(node.state)}, ${inUse}`}
      // Thousands of these are not worth writing before one is pointed at.
      onPointerOver={({ target }) => {
        const pointed = (target as Element).closest("i");
        const card = pointed && node.cards[[...pointed.parentNode!.children].indexOf(pointed)];
        if (card) pointed.title = describeCard(card, node);
      }}
    >
      {named && (
        <span className="tile-name">
          <strong>{node.name}</strong>
          {node.state === "online" ? (
            <small>{models || t("No cards", "无显卡")}</small>
          ) : (
            <State of={node.state} />
          )}
        </span>
      )}
      <span className="cells">{node.cards.map((card) => cell(card, props))}</span>
    </a>
  );
});

export function CardMap({ nodes }: { nodes: MapNode[] }) {
  const [asked, setView] = useParameter("by", "holder");
  const view = asked === "load" || asked === "health" ? asked : "holder";
  const [wanted, setWanted] = useParameter("find");
  // Through its text, so that the tiles see the same list for as long as it is the same.
  const teamsText = JSON.stringify(colouredTeams(nodes));
  const teams = useMemo(() => JSON.parse(teamsText) as string[], [teamsText]);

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
      <ul className="legend">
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
            <div className={named ? "tiles" : "tiles dense"}>
              {members.map((node) => (
                <Tile
                  key={node.name}
                  node={node}
                  view={view}
                  teams={teams}
                  named={named}
                  language={language()}
                />
              ))}
            </div>
          </div>
        );
      })}
    </Panel>
  );
}
