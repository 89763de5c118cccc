// What each floor did for one step.

import { fill, make } from "../../shared/dom.js";
import { bytes, duration } from "../../shared/format.js";
import { endOf, type EventOf, only, sum, type TensorInfo, typeOf } from "../events.js";
import type { Step, Story } from "../story.js";

type Phrase = (Node | string)[];

interface Floor {
  title: string;
  /** The class that gives it its colour. */
  tone: string;
  /** What it says when it did nothing. */
  idle: string;
  /** A sentence for each thing that it did. */
  deeds: (step: Step, story: Story) => Phrase[];
}

const MOST_DEEDS = 5;

/** A sentence whose values are set as code. */
function say(words: TemplateStringsArray, ...values: (string | Phrase)[]): Phrase {
  return words.flatMap((text, at) => {
    const value = values[at] ?? [];
    return [text, ...(typeof value === "string" ? [make("code", {}, value)] : value)];
  });
}

function list(names: string[]): Phrase {
  return [...new Set(names)].flatMap((name, at) => (at === 0 ? say`${name}` : say`, ${name}`));
}

const time = (microseconds: number): Phrase => [
  microseconds > 0 ? duration(microseconds / 1000).replace(" ", "\u00a0") : "less than a tick",
];

function actedOn(layer: string, step: Step): EventOf<"op">[] {
  return only("op", step.events).filter(({ layers }) => layers.includes(layer));
}

function partsOf(whole: Step["root"], step: Step, story: Story): EventOf<"op">[] {
  return only("op", step.events).filter(({ parent }) => story.events[parent ?? -1] === whole);
}

function call(step: Step, story: Story): Phrase[] {
  const { root } = step;
  const describe = (tensor: TensorInfo) => [story.nameOf(tensor), typeOf(tensor)].filter(Boolean).join(":\u00a0");
  const parts = partsOf(root, step, story).map(({ name }) => name);
  return [
    ...(root?.kind === "op" && root.inputs.length > 0 ? [say`Took ${list(root.inputs.map(describe))}`] : []),
    ...(root?.kind === "op" && root.outputs.length > 0 ? [say`Gave ${list(root.outputs.map(describe))}`] : []),
    ...(root && parts.length > 0 ? [say`Called ${list(parts)}`] : []),
  ];
}

function autocast(step: Step, story: Story): Phrase[] {
  return actedOn("autocast", step).map((op) => {
    const casts = partsOf(op, step, story).filter(({ name }) => name === "to");
    const changed = casts.flatMap(({ inputs: [from], outputs: [to] }) =>
      to && from?.dtype !== to.dtype ? [to.dtype] : [],
    );
    return changed[0]
      ? say`Converted arguments of ${op.name} to ${changed[0]}`
      : say`Found the arguments of ${op.name} in the right dtype`;
  });
}

function autograd(step: Step): Phrase[] {
  const added = only("node", step.events).map(({ name }) => name);
  return [
    ...only("backward", step.events).map(({ name }) => say`Ran the node ${name}`),
    ...(added.length > 0 ? [say`Added ${list(added)} to the graph`] : []),
  ];
}

function aliases(step: Step, story: Story): Phrase[] {
  const about = (layer: string, tell: (op: string, tensor: TensorInfo) => Phrase) =>
    actedOn(layer, step).flatMap(({ name, outputs: [tensor] }) => (tensor ? [tell(name, tensor)] : []));
  return [
    ...about("view", (op, view) => say`${op} made a view of ${[story.storageName(view)]}`),
    ...about("version", (op, to) => say`${op} took ${[story.storageName(to)]} to version ${[String(to.version)]}`),
  ];
}

function kernels(step: Step, story: Story): Phrase[] {
  const ran = only("kernel", step.events);
  const work = (dispatch: EventOf<"dispatch">) =>
    dispatch.fused.length > 0 ? say` for ${list(story.opsOf(dispatch))}` : [];
  return [
    ...[...new Set(ran.map(({ name }) => name))].map((name) => {
      const durations = ran.filter((kernel) => kernel.name === name).map(({ duration }) => duration);
      const times = durations.length > 1 ? ` ${durations.length} times` : "";
      return say`${name} ran${[times]} on the CPU, in ${time(sum(durations))}`;
    }),
    ...only("dispatch", step.events).map((dispatch) => say`Launched ${dispatch.name}${work(dispatch)}`),
    ...story.laterDispatchesOf(step).map((dispatch) => {
      const { name = "", line = 0 } = story.stepOf(dispatch) ?? {};
      const until = line > 0 ? say`${name} on line ${[String(line)]}` : [name];
      return say`Put off until ${until}, which launched ${dispatch.name}${work(dispatch)}`;
    }),
  ];
}

function memory(step: Step): Phrase[] {
  const events = only("memory", step.events);
  const tell = (verb: string, kind: string, isOne: (name: string, before?: string) => boolean): Phrase[] => {
    const sizes = events.filter(({ name }, at) => isOne(name, events[at - 1]?.name)).map((event) => event.bytes);
    const blocks =
      sizes.length > 1 ? `${sizes.length} ${kind}s, ${bytes(sum(sizes))} in all` : `a ${kind} of ${bytes(sum(sizes))}`;
    return sizes.length > 0 ? [[`${verb} ${blocks}`]] : [];
  };
  return [
    ...tell("Lent", "new block", (name) => name === "reserve"),
    ...tell("Lent", "cached block", (name, before) => name === "allocate" && before !== "reserve"),
    ...tell("Took back", "block", (name) => name === "free"),
  ];
}

function queue(step: Step, story: Story): Phrase[] {
  const asked = step.events[0]?.start ?? 0;
  return [
    ...[...only("dispatch", step.events), ...story.laterDispatchesOf(step)].map(({ name, gpu }) =>
      gpu
        ? say`The GPU ran ${name} ${time(gpu.start - asked)} after the call, in ${time(gpu.end - gpu.start)}`
        : say`Queued ${name}, for a GPU that does not tell its times`,
    ),
    ...only("submit", step.events).map(() => ["Submitted a batch to the driver"]),
    ...only("read", step.events).map(({ duration }) => say`Waited ${time(duration)} for the answer`),
  ];
}

const FLOORS: Floor[] = [
  { title: "Op table", tone: "op", idle: "No op was called", deeds: call },
  { title: "Autocast", tone: "autocast", idle: "Let it pass", deeds: autocast },
  { title: "Autograd", tone: "backward", idle: "Let it pass", deeds: autograd },
  { title: "Views, versions", tone: "view", idle: "Let it pass", deeds: aliases },
  { title: "Kernel", tone: "kernel", idle: "None ran", deeds: kernels },
  { title: "Memory", tone: "memory", idle: "None was taken", deeds: memory },
  { title: "GPU queue", tone: "submit", idle: "Not used", deeds: queue },
];

/** A dot for each floor below the op table, which is lit if the floor acted. */
export function floorDots(step: Step, story: Story): HTMLElement {
  const dots = FLOORS.slice(1).map(({ title, tone, deeds }) =>
    make("i", deeds(step, story).length > 0 ? { className: tone, title } : {}),
  );
  return make("span", { className: "dots", ariaHidden: "true" }, ...dots);
}

export function showFloors(step: Step | undefined, story: Story): void {
  fill("#step-name", step?.name ?? "an op");
  const took = step && (step.root?.duration ?? endOf(step.events) - (step.events[0]?.start ?? 0));
  fill("#step-time", ...(took === undefined ? [] : say`${time(took)} on the host`));
  const rows = FLOORS.map(({ title, tone, idle, deeds }) => {
    const done = step ? deeds(step, story) : [];
    const told =
      done.length > MOST_DEEDS
        ? [...done.slice(0, MOST_DEEDS - 1), [`and ${done.length - MOST_DEEDS + 1} more`]]
        : done;
    const lines = (told.length > 0 ? told : [[step ? idle : ""]]).map((phrase) => make("p", {}, ...phrase));
    return make(
      "div",
      { className: done.length > 0 ? `${tone} acted` : "" },
      make("dt", {}, title),
      make("dd", {}, ...lines),
    );
  });
  fill("#floors", ...rows);
}
