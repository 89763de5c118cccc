// A card for each input, with its controls, and for each output.

import { make, row } from "../shared/dom.js";
import { figure, percent } from "../shared/format.js";
import { bitmapCanvas } from "../shared/picture.js";
import { type Fill, FILLS, fillsFor } from "./fills.js";
import type { Leaf } from "./signature.js";
import type { Summary } from "./summary.js";
import type { Given } from "./worker.js";

export interface InputCard {
  element: HTMLElement;
  read(): Given;
}

export const shapeText = (shape: readonly (number | string)[]): string => `[${shape.join(", ")}]`;

function card(name: string, type: string, ...body: Node[]): HTMLElement {
  return make("div", {}, make("h3", {}, `${name} `, make("span", {}, type)), ...body);
}

function typeOf(leaf: Leaf): string {
  if (leaf.kind === "fixed") return `fixed at ${String(leaf.value)}`;
  if (leaf.kind === "integer") return "an integer";
  return `${leaf.dtype} ${shapeText(leaf.shape.map((size, dim) => (leaf.varies[dim] ? "?" : size)))}`;
}

function field(name: string, control: HTMLElement): HTMLElement {
  return make("label", { className: "field" }, name, control);
}

export function inputCard(leaf: Leaf): InputCard {
  const withFields = (...fields: Node[]) =>
    card(leaf.name, typeOf(leaf), make("div", { className: "toolbar" }, ...fields));
  if (leaf.kind === "fixed") return { element: card(leaf.name, typeOf(leaf)), read: () => ({ value: leaf.value }) };
  if (leaf.kind === "integer") {
    const number = make("input", { type: "number", value: String(leaf.example), required: true });
    return { element: withFields(field("Value", number)), read: () => ({ value: number.valueAsNumber }) };
  }

  const { shape, dtype, varies } = leaf;
  const fills = make("select", {}, ...fillsFor(shape, dtype).map((fill) => new Option(FILLS[fill], fill)));
  // A model that takes this shape was nearly always trained on ImageNet.
  if (shape.slice(-3).join() === "3,224,224" && dtype.includes("float")) fills.value = "imagenet";
  const sizes = shape.map((size) => make("input", { type: "number", value: String(size), min: "1", required: true }));
  const sizeFields = sizes.flatMap((size, dim) => (varies[dim] ? field(`Dimension ${dim}`, size) : []));
  return {
    element: withFields(field("Filled with", fills), ...sizeFields),
    read: () => ({ recipe: { dtype, shape: sizes.map((size) => size.valueAsNumber), fill: fills.value as Fill } }),
  };
}

/** An output as the file describes it, or with its value after a run. */
export function outputCard(leaf: Leaf, value?: Summary | string, classes: string[] = []): HTMLElement {
  if (typeof value !== "object") return card(leaf.name, value ?? typeOf(leaf));
  const { dtype, shape, printed, statistics, picture, likeliest } = value;
  const body: Node[] = [];
  if (statistics) {
    const named = Object.entries({ Least: statistics.least, Mean: statistics.mean, Most: statistics.most });
    const figures = named.map(([name, number]) =>
      make("div", {}, make("dt", {}, name), make("dd", {}, figure(number))),
    );
    body.push(make("dl", { className: "figures" }, ...figures));
  }
  if (likeliest) {
    const rows = likeliest.map(({ index, chance }) =>
      row(
        classes[index] ?? `Class ${index}`,
        make("progress", { value: chance || 0, ariaHidden: "true" }),
        percent(chance),
      ),
    );
    body.push(make("p", { className: "note" }, "Read as scores, after a softmax:"), make("table", {}, ...rows));
  }
  body.push(picture ? bitmapCanvas(picture) : make("pre", { className: "scroll", tabIndex: 0 }, printed));
  return card(leaf.name, `${dtype} ${shapeText(shape)}`, ...body);
}
