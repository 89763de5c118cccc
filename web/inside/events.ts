// A profile's events, and small questions about them. Their times are in microseconds.

import type { profiler } from "cresset";

export type Event = profiler.Event;
export type TensorInfo = profiler.TensorInfo;
export type EventOf<Kind extends Event["kind"]> = Extract<Event, { kind: Kind }>;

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

/** Such as `float32 [4, 3]`, with spaces that do not break. */
export function typeOf({ dtype, shape }: TensorInfo): string {
  return `${dtype}\u00a0[${shape.join(",\u00a0")}]`;
}
