// The host's clock and the GPU's, on one axis.

import { colour, onSchemeChange } from "../../shared/colours.js";
import { fill, find } from "../../shared/dom.js";
import { count, duration } from "../../shared/format.js";
import { endOf, type Event, only, sum } from "../events.js";
import type { Step, Story } from "../story.js";

// In pixels: a row's height, the gap above the GPU's lane, the room for the lanes' names, and the axis's height.
const ROW = 20;
const GAP = 22;
const GUTTER = 50;
const AXIS = 22;

const MOST_CALL_ROWS = 3;
const TONES: Partial<Record<Event["kind"], string>> = {
  op: "series-2",
  scope: "muted",
  backward: "series-4",
  kernel: "series-1",
  dispatch: "series-1",
  submit: "series-3",
  read: "edge",
};

interface Bar {
  event: Event;
  start: number;
  end: number;
  top: number;
  /** For a run on the GPU, the bar of its dispatch. */
  cause?: Bar;
}

const canvas = find("#timeline", HTMLCanvasElement);
const zoom = find("#zoom", HTMLFieldSetElement);
let redraw: (() => void) | undefined;
new ResizeObserver(() => redraw?.()).observe(canvas);
onSchemeChange(() => redraw?.());
zoom.onchange = () => redraw?.();

export function showTimeline(step: Step | undefined, story: Story, choose: (step: Step) => void): void {
  const { bars, lanes, height } = arrange(story.events);
  const own = new Set([...(step?.events ?? []), ...(step ? story.laterDispatchesOf(step) : [])]);
  canvas.style.height = `${height}px`;
  fill("#clocks", summary(story.events));

  redraw = () => {
    const width = canvas.clientWidth;
    const [from, to] = range(bars, own);
    const x = (time: number) => GUTTER + ((time - from) / (to - from)) * (width - GUTTER);
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    if (!pen) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = '11px "Instrument Sans", system-ui, sans-serif';
    pen.textBaseline = "middle";
    pen.fillStyle = colour("muted");
    for (const [name, top] of lanes) pen.fillText(name, 0, top + ROW / 2);
    pen.rect(GUTTER, 0, width, height);
    pen.clip();
    drawAxis(pen, from, to, x, width, height);
    const inView = bars.filter(({ start, end }) => end >= from && start <= to);
    drawBars(pen, inView, own, x);

    canvas.onclick = ({ offsetX, offsetY }) => {
      const distance = ({ start, end, top }: Bar) =>
        Math.hypot(Math.max(x(start) - offsetX, offsetX - x(end), 0), Math.max(top - offsetY, offsetY - top - ROW, 0));
      const nearest = bars.reduce<Bar | undefined>((a, b) => (a && distance(a) <= distance(b) ? a : b), undefined);
      const picked = nearest && story.stepOf(nearest.event);
      if (picked) choose(picked);
    };
  };
  redraw();
}

/** The host's events hang below those that they are part of. Reads and the GPU have a lane each. */
function arrange(events: Event[]): { bars: Bar[]; lanes: [string, number][]; height: number } {
  const depths: number[] = [];
  for (const { parent } of events) depths.push((depths[parent ?? -1] ?? -1) + 1);
  const isCall = ({ kind }: Event) => ["op", "scope", "backward"].includes(kind);
  const deepest = events.reduce((most, event, at) => (isCall(event) ? Math.max(most, depths[at] ?? 0) : most), 0);
  const callRows = Math.min(deepest + 1, MOST_CALL_ROWS);
  const kernelsTop = AXIS + callRows * ROW;
  const readsTop = kernelsTop + ROW + 4;
  const gpuTop = readsTop + ROW + GAP;
  const bars = events.flatMap((event, at): Bar[] => {
    const depth = depths[at] ?? 0;
    if (!TONES[event.kind] || (isCall(event) && depth >= callRows)) return [];
    const top = isCall(event) ? AXIS + ROW * depth : event.kind === "read" ? readsTop : kernelsTop;
    const bar = { event, start: event.start, end: event.start + event.duration, top };
    return event.kind === "dispatch" && event.gpu ? [bar, { event, ...event.gpu, top: gpuTop, cause: bar }] : [bar];
  });
  const usesGpu = events.some(({ kind }) => kind === "dispatch" || kind === "read");
  const lanes = Object.entries({
    Ops: AXIS,
    ...(usesGpu ? { Queue: kernelsTop, Waits: readsTop, GPU: gpuTop } : { Kernels: kernelsTop }),
  });
  return { bars, lanes, height: usesGpu ? gpuTop + ROW + 2 : readsTop };
}

/** The times at the two ends of the axis. */
function range(bars: Bar[], own: Set<Event>): [number, number] {
  const chosen = zoom.querySelector<HTMLInputElement>(":checked")?.value;
  const isHostWork = (bar: Bar) => !bar.cause && bar.event.kind !== "read";
  const shown = bars.filter((bar) => chosen === "run" || (chosen === "host" ? isHostWork(bar) : own.has(bar.event)));
  const from = shown[0]?.start ?? 0;
  const to = shown.reduce((last, { end }) => Math.max(last, end), from + 10);
  const margin = (to - from) * (chosen === "step" ? 0.15 : 0.005);
  return [from - margin, to + margin];
}

type Pen = CanvasRenderingContext2D;
type Scale = (time: number) => number;

function drawAxis(pen: Pen, from: number, to: number, x: Scale, width: number, height: number): void {
  // Labels have three figures, which must tell neighbours apart.
  const least = Math.max(((to - from) * 70) / width, to / 200);
  const decade = 10 ** Math.floor(Math.log10(least));
  const spacing = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
  for (let time = Math.max(Math.ceil(from / spacing), 0) * spacing; time <= to; time += spacing) {
    pen.fillStyle = colour("line");
    pen.fillRect(Math.round(x(time)), 2, 1, height);
    pen.fillStyle = colour("muted");
    if (x(time) < width - 44) pen.fillText(time === 0 ? "0" : duration(time / 1000), x(time) + 5, 9);
  }
}

function drawBars(pen: Pen, bars: Bar[], own: Set<Event>, x: Scale): void {
  const tones = new Map(Object.entries(TONES).map(([kind, tone]) => [kind, colour(tone)]));
  const [text, surface] = [colour("text"), colour("surface")];
  for (const { event, start, end, top, cause } of bars) {
    const [left, isOwn] = [Math.max(x(start), GUTTER), own.has(event)];
    const width = Math.max(x(end) - left - 0.5, isOwn ? 2 : 1);
    pen.fillStyle = pen.strokeStyle = tones.get(event.kind) ?? text;
    if (cause) {
      pen.globalAlpha = isOwn ? 1 : 0.2;
      const [above, middle] = [cause.top + ROW - 2, top - GAP / 2];
      pen.stroke(
        new Path2D(
          `M${x(cause.end)} ${above}C${x(cause.end)} ${middle} ${x(start)} ${middle - GAP} ${x(start)} ${top}`,
        ),
      );
    }
    pen.globalAlpha = isOwn ? 1 : 0.4;
    pen.fillRect(left, top, width, ROW - 2);
    pen.globalAlpha = 1;
    pen.fillStyle = isOwn && event.kind !== "read" ? surface : text;
    if (width > 20 && pen.measureText(event.name).width + 6 < width)
      pen.fillText(event.name, left + 3, top + ROW / 2 - 1);
  }
}

function summary(events: Event[]): string {
  const [dispatches, whole] = [only("dispatch", events), duration(endOf(events) / 1000)];
  if (events.length === 0) return "";
  if (dispatches.length === 0)
    return `On the CPU there is one clock: a kernel is done when its op returns. The run took ${whole}.`;
  const runs = dispatches.flatMap(({ gpu }) => gpu ?? []);
  const busy = duration(sum(runs.map(({ start, end }) => end - start)) / 1000);
  const kernels = `${count(dispatches.length)} kernel${dispatches.length === 1 ? "" : "s"}`;
  const asked = `In ${whole} the host launched ${kernels}.`;
  return runs.length > 0
    ? `${asked} A line leads from each launch to its run on the GPU, which was busy for ${busy}.`
    : `${asked} This GPU has no timestamp queries, so its clock cannot be shown.`;
}
