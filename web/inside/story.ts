// A profile's events, retold as the steps of a program, with the program's names for its tensors.

import type { profiler } from "cresset";

export type Event = profiler.Event;
export type TensorInfo = profiler.TensorInfo;
export type EventOf<Kind extends Event["kind"]> = Extract<Event, { kind: Kind }>;

/** An op that the program called, a node of a backward pass, or the work between two of those. */
export interface Step {
  name: string;
  /** Counted from 1, or 0 for what was left to do when the program ended. */
  line: number;
  /** The event that all the others are part of, if there is one. */
  root: Event | undefined;
  events: Event[];
  /** The index after that of its last event. */
  end: number;
}

/** The steps from one of the program's own marks to the next. */
export interface Section {
  name: string;
  start: number;
  end: number;
  steps: Step[];
}

export function only<Kind extends Event["kind"]>(kind: Kind, events: Event[]): EventOf<Kind>[] {
  return events.filter((event): event is EventOf<Kind> => event.kind === kind);
}

/** When the last of `events` was over, on the host. */
export function endOf(events: Event[]): number {
  return events.reduce((end, { start, duration }) => Math.max(end, start + duration), 0);
}

/** Tensors that have the same key are the same window on the same storage. */
export function windowKey({ storage, storageOffset, shape, stride }: TensorInfo): string {
  return [storage, storageOffset, shape, stride].join("|");
}

export function blockKey({ device, block }: EventOf<"memory">): string {
  return `${device} ${block}`;
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function typeOf({ dtype, shape }: TensorInfo): string {
  return `${dtype}\u00a0[${shape.join(",\u00a0")}]`;
}

export class Story {
  readonly steps: Step[] = [];
  readonly sections: Section[] = [];
  readonly #stepOf = new Map<Event | undefined, Step>();
  /** The dispatches that did what a step had put off. */
  readonly #servers = new Map<Step | undefined, Set<EventOf<"dispatch">>>();
  /** Variables' names, by window and by node. */
  readonly #names = new Map<string | number, string>();
  readonly #storageNumbers = new Map<number, number>();

  constructor(readonly events: Event[]) {
    // A backward pass, or a scope with lines of its own, is told step by step.
    const opened = new Set(
      events.filter(({ kind }) => kind === "backward" || kind === "mark").map(({ parent }) => parent),
    );
    const isLeftover = leftoverTest();
    const end = endOf(events);
    let line = 0;
    /** The latest step, unless a mark has come since. */
    let latest: Step | undefined;
    for (const [index, event] of events.entries()) {
      const outer = this.#stepOf.get(events[event.parent ?? -1]);
      if (event.kind === "mark") {
        line = this.#readMark(event, end) ?? line;
        latest = undefined;
      } else if (!isLeftover(event) && (outer ?? !(event.kind === "scope" && opened.has(index)))) {
        const isRoot = ["op", "backward", "scope"].includes(event.kind);
        // An op's converted arguments are freed just after it.
        const goesOn = !isRoot && (!latest?.root || event.name === "free");
        latest = outer ?? (goesOn ? latest : undefined) ?? this.#begin(line, isRoot ? event : undefined);
        latest.events.push(event);
        latest.end = index + 1;
        this.#stepOf.set(event, latest);
      }
    }
    for (const step of this.steps) step.name = step.root?.name ?? nameOfLoose(step);
    for (const dispatch of only("dispatch", events)) {
      for (const step of dispatch.fused.map((index) => this.#stepOf.get(events[index]))) {
        this.#servers.set(step, (this.#servers.get(step) ?? new Set()).add(dispatch));
      }
    }
  }

  #begin(line: number, root: Event | undefined): Step {
    const step = { name: "", line, root, events: [], end: 0 };
    this.steps.push(step);
    this.sections.at(-1)?.steps.push(step);
    return step;
  }

  /** Gives the line, if the mark is that of one. */
  #readMark({ name, tensors, start }: EventOf<"mark">, end: number): number | undefined {
    if (/^line \d+$/.test(name)) return parseInt(name.slice("line ".length));
    for (const tensor of tensors) {
      this.storageName(tensor);
      this.#names.set(windowKey(tensor), this.nameOf(tensor) ?? name);
      if (tensor.node !== null) this.#names.set(tensor.node, name);
    }
    if (tensors.length > 0) return undefined;
    const previous = this.sections.at(-1);
    if (previous) previous.end = start;
    this.sections.push({ name, start, end, steps: [] });
    return undefined;
  }

  stepOf(event: Event): Step | undefined {
    return this.#stepOf.get(event);
  }

  /** The later steps' dispatches that did this one's work. */
  serversOf(step: Step): EventOf<"dispatch">[] {
    return [...(this.#servers.get(step) ?? [])].filter((dispatch) => this.stepOf(dispatch) !== step);
  }

  /** The names of the ops whose work a dispatch does, in the order in which they were called. */
  opsOf({ fused }: EventOf<"dispatch">): string[] {
    return [...new Set(fused)].sort((a, b) => a - b).map((index) => this.events[index]?.name ?? "");
  }

  /** The variable that held a tensor, or whose gradient goes to a node. */
  nameOf(subject: TensorInfo | number): string | undefined {
    return this.#names.get(typeof subject === "number" ? subject : windowKey(subject));
  }

  storageName({ storage }: TensorInfo): string {
    const number = this.#storageNumbers.get(storage) ?? this.#storageNumbers.size + 1;
    this.#storageNumbers.set(storage, number);
    return `storage\u00a0${number}`;
  }
}

/** Tells, for each event in turn, whether it frees an earlier run's block, as the garbage collector may at any time. */
function leftoverTest(): (event: Event) => boolean {
  const lent = new Set<string>();
  return (event) => {
    if (event.kind !== "memory") return false;
    if (event.name === "allocate") lent.add(blockKey(event));
    return event.name === "free" && !lent.delete(blockKey(event));
  };
}

function nameOfLoose({ events, line }: Step): string {
  const has = (name: string) => events.some((event) => event.name === name);
  if (line === 0) return "the end";
  if (has("read")) return "read";
  if (events.some(({ kind }) => kind === "dispatch")) return "launch";
  if (has("allocate")) return "new tensor";
  return events[0]?.name ?? "";
}
