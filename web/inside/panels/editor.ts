// The program's text: a plain text area over a coloured copy, which also shows the current step's line.

import { find, make } from "../../shared/dom.js";
import { highlight } from "../../shared/highlight.js";

const source = find("#source", HTMLTextAreaElement);
const coloured = find("#coloured", HTMLPreElement);

function colour(): void {
  coloured.replaceChildren(...source.value.split("\n").map((line) => make("span", {}, ...highlight(line), "\n")));
}

source.oninput = colour;

export function program(): string {
  return source.value;
}

export function setProgram(text: string): void {
  source.value = text;
  colour();
}

/** Points at a line, counted from 1. */
export function pointAt(line: number): void {
  [...coloured.children].forEach((row, at) => row.classList.toggle("current", at + 1 === line));
}
