// Thousands of cards, as one shape for each colour. An element for each would take a second.
import { useElementSize } from "@mantine/hooks";
import type { MouseEvent } from "react";
import { useNavigate } from "react-router";
import { path } from "../../api/client";
import type { MapNode } from "../../api/pool";
import { describeCard, layersOf } from "./colouring";
import type { View } from "./colouring";

const cell = 7;
const pitch = cell + 1;
const across = 4; // cards in a row of one node
const gap = 4;
const nodeWidth = across * pitch + gap;

interface Props {
  nodes: MapNode[];
  view: View;
  teams: string[];
  label: string;
}

export function DenseMap({ nodes, view, teams, label }: Props) {
  const navigate = useNavigate();
  const { ref, width } = useElementSize<HTMLDivElement>();
  const columns = Math.max(1, Math.floor((width + gap) / nodeWidth));
  const mostCards = nodes.reduce((most, node) => Math.max(most, node.cards.length), 1);
  const nodeHeight = Math.ceil(mostCards / across) * pitch + gap;

  const outlines = new Map<string, string>();
  (width > 0 ? nodes : []).forEach((node, place) => {
    node.cards.forEach((card, i) => {
      const x = (place % columns) * nodeWidth + (i % across) * pitch;
      let bottom = Math.floor(place / columns) * nodeHeight + Math.floor(i / across) * pitch + cell;
      for (const [paint, share] of layersOf(card, node, view, teams)) {
        const height = share * cell;
        outlines.set(
          paint,
          `${outlines.get(paint) ?? ""}M${x} ${bottom}v${-height}h${cell}v${height}z`,
        );
        bottom -= height;
      }
    });
  });

  const pointedAt = ({ currentTarget, clientX, clientY }: MouseEvent) => {
    const box = currentTarget.getBoundingClientRect();
    const [x, y] = [clientX - box.left, clientY - box.top];
    const node =
      x < columns * nodeWidth
        ? nodes[Math.floor(y / nodeHeight) * columns + Math.floor(x / nodeWidth)]
        : undefined;
    const column = Math.min(across - 1, Math.floor((x % nodeWidth) / pitch));
    return { node, card: node?.cards[Math.floor((y % nodeHeight) / pitch) * across + column] };
  };
  return (
    <div
      ref={ref}
      className="dense"
      onPointerMove={(event) => {
        const { node, card } = pointedAt(event);
        event.currentTarget.title = node && card ? describeCard(card, node) : (node?.name ?? "");
      }}
      onClick={(event) => {
        const { node } = pointedAt(event);
        if (node) void navigate(path`/nodes/${node.name}`);
      }}
    >
      <svg
        role="img"
        aria-label={label}
        width="100%"
        height={width && Math.ceil(nodes.length / columns) * nodeHeight}
      >
        {[...outlines].map(([paint, outline]) => (
          <path key={paint} className={paint} d={outline} />
        ))}
      </svg>
    </div>
  );
}
