// The list of steps, of which one is chosen.

import { find, make } from "../../shared/dom.js";
import { count } from "../../shared/format.js";
import { floorDots } from "./floors.js";
import type { Step, Story } from "../story.js";

const MOST_ROWS = 1500;
const MOVES: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
};

const list = find("#steps", HTMLOListElement);

/** Lists the story's steps. `choose` is called with the one that the visitor picks. */
export function showSteps(story: Story, choose: (step: Step) => void): void {
  const steps = story.steps.slice(0, MOST_ROWS);
  const rows = steps.map((step, at) =>
    make(
      "li",
      { id: `step-${at}`, role: "option", ariaSelected: "false", onclick: () => choose(step) },
      make("small", { title: "Line" }, [0, steps[at - 1]?.line].includes(step.line) ? "" : String(step.line)),
      make("code", { className: step.root?.kind ?? "loose", title: step.name }, step.name),
      floorDots(step, story),
    ),
  );
  const rest = story.steps.length - steps.length;
  const more = make("li", { role: "option", ariaDisabled: "true" }, make("small"), `and ${count(rest)} more`);
  list.replaceChildren(...rows, ...(rest > 0 ? [more] : []));
  list.onkeydown = (event) => {
    const move = MOVES[event.key];
    if (move === undefined) return;
    event.preventDefault();
    const at = rows.findIndex((row) => row.ariaSelected === "true");
    const step = steps[Math.max(0, Math.min(at + move, steps.length - 1))];
    if (step) choose(step);
  };
}

/** Marks a row as chosen, and brings it into view without moving the page. */
export function markStep(at: number): void {
  list.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", "false");
  const row = document.getElementById(`step-${at}`);
  if (!row) {
    list.removeAttribute("aria-activedescendant");
    return;
  }
  row.ariaSelected = "true";
  list.setAttribute("aria-activedescendant", row.id);
  const margin = 2 * row.offsetHeight;
  const lowest = row.offsetTop + margin - list.clientHeight;
  list.scrollTop = Math.max(lowest, Math.min(list.scrollTop, row.offsetTop - margin / 2));
}
