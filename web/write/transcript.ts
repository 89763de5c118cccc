// Shows a text as it comes, and its figures.

import { fill, find, make } from "../shared/dom.js";
import { bytes, count, duration, figure } from "../shared/format.js";
import type { Token } from "./worker.js";

/** A reader who has scrolled further up than this is left there. */
const FOLLOW_WITHIN_PX = 40;

export class Transcript {
  readonly #box = find("#text", HTMLElement);
  #written = 0;
  #firstAfter = 0;

  get written(): number {
    return this.#written;
  }

  /** @param opening what the model continues */
  begin(opening: string, weightBytes: number): void {
    this.#written = 0;
    this.#box.replaceChildren(make("b", {}, opening));
    this.#box.ariaBusy = "true";
    this.#box.scrollTop = this.#box.scrollHeight;
    for (const selector of ["#speed", "#wait", "#written"]) fill(selector);
    fill("#memory", bytes(weightBytes));
  }

  add({ text, milliseconds }: Token): void {
    const box = this.#box;
    const isFollowing = box.scrollHeight - box.scrollTop - box.clientHeight < FOLLOW_WITHIN_PX;
    if (text) box.append(make("span", {}, text));
    if (isFollowing) box.scrollTop = box.scrollHeight;

    // The first token takes as long as the whole prompt, so the speed is that of the others.
    if (this.#written === 0) {
      this.#firstAfter = milliseconds;
      fill("#wait", duration(milliseconds));
    } else {
      fill("#speed", figure((1000 * this.#written) / (milliseconds - this.#firstAfter)));
    }
    fill("#written", count(++this.#written));
  }

  end(): void {
    this.#box.ariaBusy = "false";
  }
}
