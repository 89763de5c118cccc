// The bar that stays in view, and moves through the steps by hand or by itself.

import { fill, find, make } from "../../shared/dom.js";
import { count } from "../../shared/format.js";
import type { Step, Story } from "../story.js";

const MILLISECONDS_PER_STEP = 1200;

const bar = find("#stepper", HTMLElement);
const slider = find("#position", HTMLInputElement);
const play = find("#play", HTMLButtonElement);
let timer: number | undefined;

function pause(): void {
  clearInterval(timer);
  timer = undefined;
  play.textContent = "Play";
}

/** `choose` is called with each step that the bar moves to. */
export function showStepper({ steps }: Story, choose: (step: Step | undefined) => void): void {
  const isAtEnd = () => slider.valueAsNumber === steps.length - 1;
  pause();
  bar.hidden = steps.length < 2;
  slider.max = String(steps.length - 1);
  slider.oninput = () => {
    pause();
    choose(steps[slider.valueAsNumber]);
  };
  play.onclick = () => {
    if (timer !== undefined) {
      pause();
      return;
    }
    const advance = () => {
      choose(steps[isAtEnd() ? 0 : slider.valueAsNumber + 1]);
      if (isAtEnd()) pause();
    };
    play.textContent = "Pause";
    timer = window.setInterval(advance, MILLISECONDS_PER_STEP);
    advance();
  };
}

export function moveStepper(at: number, { steps }: Story): void {
  const [name, place] = [steps[at]?.name ?? "", `${count(at + 1)} of ${count(steps.length)}`];
  slider.valueAsNumber = at;
  slider.ariaValueText = `${name}, ${place}`;
  fill("#place", make("code", {}, name), make("small", {}, place));
}
