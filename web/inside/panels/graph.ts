// The part of the autograd graph around a step, as it stands after that step.

import { Graph, layout } from "@dagrejs/dagre";
import { fill, find } from "../../shared/dom.js";
import { type EventOf, only } from "../events.js";
import type { Step, Story } from "../story.js";

type GraphNode = EventOf<"node">;
interface Point {
  x: number;
  y: number;
}

const MOST_NODES = 40;
/** A wide graph shrinks this far to fit, and then scrolls. */
const LEAST_SCALE = 0.68;
/** A node's height, and the width of a letter of its label, in pixels. */
const HEIGHT = 26;
const LETTER_WIDTH = 7.2;

export function showGraph(step: Step | undefined, story: Story): void {
  const own = step?.events.flatMap((event) => ("node" in event ? [event.node] : [])) ?? [];
  const past = story.events.slice(0, step?.end);
  const [all, made] = [only("node", story.events), only("node", past)];
  const focus = own.at(-1) ?? (made.at(-1) ?? all[0])?.node;
  find("#graph-panel", HTMLElement).hidden = focus === undefined;
  if (focus === undefined) return;

  const nodes = around(focus, all);
  const graph = new Graph().setGraph({ ranksep: 20, nodesep: 16, marginx: 2, marginy: 2 });
  const labelOf = ({ node, name }: GraphNode) => [story.nameOf(node)?.concat(" ") ?? "", name] as const;
  for (const event of nodes.values()) {
    graph.setNode(String(event.node), { width: 20 + LETTER_WIDTH * labelOf(event).join("").length, height: HEIGHT });
    for (const next of event.next) if (nodes.has(next)) graph.setEdge(String(next), String(event.node), {});
  }
  layout(graph);

  const ran = new Set(only("backward", past).map(({ node }) => node));
  const stateOf = (event: GraphNode | undefined) => {
    if (!event || !made.includes(event)) return "future";
    return own.includes(event.node) ? "current" : ran.has(event.node) ? "ran" : "made";
  };
  const edges = graph.edges().map((edge) => {
    const { points } = graph.edge(edge) as { points: Point[] };
    return svg("path", { class: stateOf(nodes.get(Number(edge.w))), d: curve(points) });
  });
  const boxes = [...nodes.values()].map((event) => {
    const { x, y, width } = graph.node(String(event.node)) as Point & { width: number };
    const [variable, name] = labelOf(event);
    return svg(
      "g",
      { class: stateOf(event), transform: `translate(${x} ${y})` },
      svg("rect", { x: -width / 2, y: -HEIGHT / 2, width, height: HEIGHT, rx: event.next.length > 0 ? 6 : HEIGHT / 2 }),
      svg("text", {}, svg("tspan", {}, variable), name),
    );
  });
  const { width, height } = graph.graph() as { width: number; height: number };
  const label = `${nodes.size} nodes, with the leaves at the top`;
  const box = find("#graph", HTMLElement);
  const scale = Math.max(LEAST_SCALE, Math.min(box.clientWidth / width, 1));
  const size = { width: Math.floor(scale * width), height: scale * height, viewBox: `0 0 ${width} ${height}` };
  fill("#graph", svg("svg", { ...size, role: "group", "aria-label": label }, ...edges, ...boxes));

  const { x, y } = graph.node(String(focus)) as Point;
  box.scrollTo(scale * x - box.clientWidth / 2, scale * y - box.clientHeight / 2);
}

/** The nodes nearest to `focus`, oldest first. A leaf's other uses are left out, as they join every step of a loop. */
function around(focus: number, all: GraphNode[]): Map<number, GraphNode> {
  const found = new Set([focus]);
  for (const id of found) {
    const inputs = all.find(({ node }) => node === id)?.next ?? [];
    const users = inputs.length > 0 || id === focus ? all.filter(({ next }) => next.includes(id)) : [];
    for (const near of [...inputs, ...users.map(({ node }) => node)]) if (found.size < MOST_NODES) found.add(near);
  }
  return new Map(all.filter(({ node }) => found.has(node)).map((event) => [event.node, event]));
}

/** A path through the first and last points, which bends towards the others. */
function curve(points: Point[]): string {
  const parts = points.map(({ x, y }, at) => {
    const next = points[at + 1];
    if (at === 0 || !next) return `${at === 0 ? "M" : "L"}${x} ${y}`;
    return `Q${x} ${y} ${(x + next.x) / 2} ${(y + next.y) / 2}`;
  });
  return parts.join("");
}

function svg(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]): Element {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}
