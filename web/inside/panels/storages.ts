// The storages that a step touches, each with the windows that look at it.

import type { DType } from "cresset";
import { fill, make } from "../../shared/dom.js";
import { bytes, count } from "../../shared/format.js";
import { only, type TensorInfo, typeOf, windowKey } from "../events.js";
import type { Step, Story } from "../story.js";

const MOST_STORAGES = 4;
const MOST_WINDOWS = 8;
const MOST_CELLS = 48;
/** Up to this many cells have room for a number. */
const MOST_NUMBERED = 16;
/** A larger window is drawn from its first place to its last, without its gaps. */
const MOST_VISITED = 1 << 16;

export function showStorages(step: Step | undefined, story: Story): void {
  const ops = only("op", step?.root?.kind === "op" ? [step.root] : (step?.events ?? []));
  const results = ops.flatMap(({ outputs }) => outputs);
  const touched = [...ops.flatMap(({ inputs }) => inputs), ...results];
  const variables = only("mark", story.events.slice(0, step?.end)).flatMap(({ tensors }) => tensors);
  const [written, read] = [new Set(results.map(windowKey)), new Set(touched.map(windowKey))];

  // A step that calls no op leaves the variables to look at.
  const subjects = touched.length > 0 ? touched : variables;
  const latest = [...new Map(subjects.map((tensor) => [tensor.storage, tensor])).values()].slice(-MOST_STORAGES);
  const figures = latest.map((tensor) => {
    const siblings = [...variables, ...touched].filter(({ storage }) => storage === tensor.storage);
    const windows = [...new Map(siblings.map((window) => [windowKey(window), window]))].slice(-MOST_WINDOWS);
    const facts = ` ${bytes(tensor.storageBytes)} on the ${tensor.device.toUpperCase()}, version ${tensor.version}`;
    return make(
      "figure",
      {},
      make("figcaption", {}, make("b", {}, story.storageName(tensor)), facts),
      ...windows.map(([key, window]) => {
        const role = written.has(key) ? "result" : read.has(key) ? "argument" : "bystander";
        return drawWindow(window, story.nameOf(window) ?? role, role);
      }),
    );
  });
  fill("#storages", ...(figures.length > 0 ? figures : [make("p", { className: "note" }, "There is no tensor yet.")]));
}

function drawWindow(window: TensorInfo, name: string, role: string): HTMLElement {
  const places = window.storageBytes / itemSize(window.dtype);
  const cells = Array.from({ length: Math.min(places, MOST_CELLS) }, () => make("i"));
  for (const [element, place] of placesOf(window).entries()) {
    const cell = cells[Math.floor((place * cells.length) / places)];
    if (!cell || cell.className) continue;
    cell.className = "seen";
    if (places <= MOST_NUMBERED) cell.textContent = String(element);
  }
  const strides = window.stride.join(",\u00a0");
  const layout = ` ${typeOf(window)}, strides\u00a0[${strides}], offset\u00a0${window.storageOffset}`;
  const scale = places > MOST_CELLS ? `; ${count(places)} places in all` : "";
  return make(
    "div",
    { className: `window ${role}` },
    make("p", {}, make("code", {}, name), layout + scale),
    make("div", { className: "cells", ariaHidden: "true" }, ...cells),
  );
}

/** Where each element lies in the storage, in row-major order. */
function placesOf({ shape, stride, storageOffset }: TensorInfo): number[] {
  const steps = (length: number, from: number, by: number) => Array.from({ length }, (_, at) => from + at * by);
  if (shape.includes(0)) return [];
  if (shape.reduce((product, size) => product * size, 1) > MOST_VISITED) {
    const reach = shape.reduce((sum, size, dim) => sum + (size - 1) * (stride[dim] ?? 0), 0);
    return steps(2 * MOST_CELLS + 1, storageOffset, reach / (2 * MOST_CELLS));
  }
  return shape.reduce(
    (starts, size, dim) => starts.flatMap((start) => steps(size, start, stride[dim] ?? 0)),
    [storageOffset],
  );
}

/** A dtype's name ends in its bits, but for `bool`. */
function itemSize(dtype: DType): number {
  return Number(/\d+/.exec(dtype) ?? 8) / 8;
}
