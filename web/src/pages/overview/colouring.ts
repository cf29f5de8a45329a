// What the colours on the map mean.
import type { MapCard, MapNode } from "../../api/pool";
import { colourCount } from "../../charts/colours";
import { measured, sum } from "../../lib/format";
import { t } from "../../lib/language";
import { healthWord, word } from "../../lib/words";

export type View = "holder" | "load" | "health";

/** Each is a class in overview.css, and has a meaning. */
export type Legend = [paint: string, meaning: string][];

/** The teams that hold most get colours of their own. They are by name, so that few ever change. */
export function colouredTeams(nodes: MapNode[]): string[] {
  const held = new Map<string, number>();
  for (const { holders = [] } of nodes.flatMap((node) => node.cards)) {
    for (const { team } of holders) held.set(team, (held.get(team) ?? 0) + 1);
  }
  const largest = [...held].sort(([, one], [, other]) => other - one).slice(0, colourCount);
  return largest.map(([team]) => team).sort();
}

function teamPaint(team: string, teams: string[]): string {
  return teams.includes(team) ? `team-${teams.indexOf(team)}` : "team-other";
}

function isOffered(card: MapCard, node: MapNode): boolean {
  return node.state === "online" && (card.service === "open" || card.service === "last_resort");
}

function paintOf(card: MapCard, node: MapNode, view: View): string {
  if (view === "health") return `health-${card.health}`;
  if (view === "load") {
    const load = card.load_percent;
    return load == null
      ? "health-unknown"
      : `load-${load < 2 ? 0 : Math.min(4, Math.ceil(load / 25))}`;
  }
  if (card.health === "failed") return "health-failed";
  return isOffered(card, node) ? "free" : "withheld";
}

/** From the bottom up, each with its share of the card. */
export function layersOf(card: MapCard, node: MapNode, view: View, teams: string[]) {
  const holders = view === "holder" ? (card.holders ?? []) : [];
  const layers = holders.map(({ team, share = 1 }): [string, number] => [
    teamPaint(team, teams),
    share,
  ]);
  const rest = 1 - sum(layers, ([, share]) => share);
  if (rest > 0) layers.push([paintOf(card, node, view), rest]);
  return layers;
}

export function legendOf(view: View, teams: string[]): Legend {
  if (view === "health") {
    return ["ok", "warning", "failed", "unknown"].map((health) => [
      `health-${health}`,
      word(healthWord(health)),
    ]);
  }
  if (view === "load") {
    const bands = [t("Idle", "闲置"), "≤ 25%", "≤ 50%", "≤ 75%", "≤ 100%"];
    return [
      ...bands.map((band, i): Legend[0] => [`load-${i}`, band]),
      ["health-unknown", t("No reading", "无读数")],
    ];
  }
  const others: Legend =
    teams.length < colourCount ? [] : [["team-other", t("Other teams", "其他团队")]];
  return [
    ...teams.map((team): Legend[0] => [teamPaint(team, teams), team]),
    ...others,
    ["free", t("Free", "空闲")],
    ["withheld", t("Not on offer", "不可分配")],
    ["health-failed", t("Failed", "故障")],
  ];
}

export function describeCard(card: MapCard, node: MapNode): string {
  const holders = card.holders?.map(({ team, job }) => `${team}, ${t("job", "作业")} ${job}`) ?? [];
  const idle = isOffered(card, node) ? t("Free", "空闲") : t("Not on offer", "不可分配");
  const readings = [measured(card.load_percent, "%"), measured(card.temperature_c, " °C")];
  return [
    `${node.name} #${card.index} · ${card.model}`,
    ...(holders.length ? holders : [idle]),
    [word(healthWord(card.health)), ...readings].join(" · "),
  ].join("\n");
}
