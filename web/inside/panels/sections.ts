// Compares the stretches between the program's own marks.

import { find, make, row } from "../../shared/dom.js";
import { count, duration } from "../../shared/format.js";
import { only, sum } from "../events.js";
import type { Section, Story } from "../story.js";

const MOST_SECTIONS = 50;
const HEADINGS = [
  "Mark",
  "Host",
  "Where the host’s time went",
  "Ops",
  "Each op",
  "On the GPU",
  "Kernels",
  "Submits",
  "Reads",
];

const time = (microseconds: number) => (microseconds > 0 ? duration(microseconds / 1000) : "–");

export function showSections({ sections }: Story): void {
  find("#sections-panel", HTMLElement).hidden = sections.length === 0;
  find("#sections", HTMLTableElement).replaceChildren(
    make("thead", {}, make("tr", {}, ...HEADINGS.map((heading) => make("th", {}, heading)))),
    make("tbody", {}, ...sections.slice(0, MOST_SECTIONS).map(summarise)),
  );
}

function summarise({ name, start, end, steps }: Section): HTMLElement {
  const events = steps.flatMap((step) => step.events);
  const spent = (...kinds: string[]) => sum(events.map((event) => (kinds.includes(event.kind) ? event.duration : 0)));
  const ops = steps.flatMap(({ root }) => (root ? [root.duration] : []));
  const [kernel, read] = [spent("kernel", "dispatch"), spent("read")];
  const bar = Object.entries({ op: Math.max(sum(ops) - kernel, 0), kernel, read }).map(([className, share]) => {
    const part = make("i", { className, title: time(share) });
    part.style.flexGrow = String(share);
    return part;
  });
  return row(
    name,
    time(end - start),
    make("div", { className: "shares" }, ...bar),
    count(ops.length),
    time(sum(ops) / ops.length),
    time(sum(only("dispatch", events).map(({ gpu }) => (gpu ? gpu.end - gpu.start : 0)))),
    count(only("kernel", events).length + only("dispatch", events).length),
    count(only("submit", events).length),
    count(only("read", events).length),
  );
}
