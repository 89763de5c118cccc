// A profile's events, retold as the steps of a program, with the program's names for its tensors.

import { blockKey, endOf, type Event, type EventOf, only, type TensorInfo, windowKey } from "./events.js";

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

export class Story {
  readonly steps: Step[] = [];
  readonly sections: Section[] = [];
  readonly #stepOf = new Map<Event | undefined, Step>();
  /** The dispatches that did what a step had put off. */
  readonly #dispatches = new Map<Step | undefined, Set<EventOf<"dispatch">>>();
  /** Variables' names, by window and by node. */
  readonly #names = new Map<string | number, string>();
  readonly #storageNumbers = new Map<number, number>();

  constructor(readonly events: Event[]) {
    this.#readSteps();
    for (const step of this.steps) step.name = step.root?.name ?? nameOfLoose(step);
    for (const dispatch of only("dispatch", events)) {
      for (const step of dispatch.fused.map((index) => this.#stepOf.get(events[index]))) {
        this.#dispatches.set(step, (this.#dispatches.get(step) ?? new Set()).add(dispatch));
      }
    }
  }

  /** Gives each event to a step: that of the event it is part of, or the latest, or a new one. */
  #readSteps(): void {
    const { events } = this;
    // The scope of a backward pass, or one with lines of its own, is not one step: its parts are.
    const opened = new Set(
      events.filter(({ kind }) => kind === "backward" || kind === "mark").map(({ parent }) => parent),
    );
    const isLeftover = leftoverTest();
    const end = endOf(events);
    let line = 0;
    /** The latest step, unless a mark has come since. */
    let latest: Step | undefined;
    for (const [index, event] of events.entries()) {
      if (event.kind === "mark") {
        if (/^line \d+$/.test(event.name)) line = parseInt(event.name.slice("line ".length));
        else if (event.tensors.length > 0) this.#nameVariable(event);
        else this.#beginSection(event, end);
        latest = undefined;
        continue;
      }
      const outer = this.#stepOf.get(events[event.parent ?? -1]);
      if (isLeftover(event) || (!outer && event.kind === "scope" && opened.has(index))) continue;

      const isRoot = ["op", "backward", "scope"].includes(event.kind);
      // An op's converted arguments are freed just after it.
      const joinsLatest = !isRoot && (!latest?.root || event.name === "free");
      latest = outer ?? (joinsLatest ? latest : undefined) ?? this.#beginStep(line, isRoot ? event : undefined);
      latest.events.push(event);
      latest.end = index + 1;
      this.#stepOf.set(event, latest);
    }
  }

  #beginStep(line: number, root: Event | undefined): Step {
    const step = { name: "", line, root, events: [], end: 0 };
    this.steps.push(step);
    this.sections.at(-1)?.steps.push(step);
    return step;
  }

  /** It lasts until `end`, unless another begins. */
  #beginSection({ name, start }: EventOf<"mark">, end: number): void {
    const previous = this.sections.at(-1);
    if (previous) previous.end = start;
    this.sections.push({ name, start, end, steps: [] });
  }

  /** A window keeps its first name, and a node takes the last. */
  #nameVariable({ name, tensors }: EventOf<"mark">): void {
    for (const tensor of tensors) {
      // This gives the storage its number.
      this.storageName(tensor);
      this.#names.set(windowKey(tensor), this.nameOf(tensor) ?? name);
      if (tensor.node !== null) this.#names.set(tensor.node, name);
    }
  }

  stepOf(event: Event): Step | undefined {
    return this.#stepOf.get(event);
  }

  /** The later steps' dispatches that did this one's work. */
  laterDispatchesOf(step: Step): EventOf<"dispatch">[] {
    return [...(this.#dispatches.get(step) ?? [])].filter((dispatch) => this.stepOf(dispatch) !== step);
  }

  /** The names of the ops whose work a dispatch does, in the order in which they were called. */
  opsOf({ fused }: EventOf<"dispatch">): string[] {
    return [...new Set(fused)].sort((a, b) => a - b).map((index) => this.events[index]?.name ?? "");
  }

  /** The variable that held a tensor, or whose gradient goes to a node. */
  nameOf(subject: TensorInfo | number): string | undefined {
    return this.#names.get(typeof subject === "number" ? subject : windowKey(subject));
  }

  /** Storages are numbered as they are first asked about. */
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

/** The name of a step that has no root. */
function nameOfLoose({ events, line }: Step): string {
  const has = (name: string) => events.some((event) => event.name === name);
  if (line === 0) return "the end";
  if (has("read")) return "read";
  if (events.some(({ kind }) => kind === "dispatch")) return "launch";
  if (has("allocate")) return "new tensor";
  return events[0]?.name ?? "";
}
