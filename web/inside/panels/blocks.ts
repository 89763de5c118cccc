// The blocks that the program has borrowed from the allocators, as they stand after a step.

import { fill, find, make } from "../../shared/dom.js";
import { bytes, count } from "../../shared/format.js";
import { blockKey, only, sum } from "../events.js";
import type { Step, Story } from "../story.js";

const MOST_BLOCKS = 120;

interface Block {
  size: number;
  loans: number;
  isLent: boolean;
  /** The step that last borrowed it, and the one that last did anything with it. */
  borrower: Step | undefined;
  lastStep: Step | undefined;
}

export function showBlocks(step: Step | undefined, story: Story): void {
  const blocks = new Map<string, Block>();
  for (const event of only("memory", story.events.slice(0, step?.end))) {
    const [key, lastStep] = [blockKey(event), story.stepOf(event)];
    const known = blocks.get(key);
    if (event.name === "allocate") {
      blocks.set(key, {
        size: event.bytes,
        loans: (known?.loans ?? 0) + 1,
        isLent: true,
        borrower: lastStep,
        lastStep,
      });
    }
    if (event.name === "free" && known) Object.assign(known, { isLent: false, lastStep });
  }
  const all = [...blocks.values()];
  const tiles = all
    .slice(-MOST_BLOCKS)
    .map(({ size, loans, isLent, borrower, lastStep }) =>
      make(
        "li",
        { className: `${isLent ? "lent" : "cached"}${lastStep === step ? " current" : ""}` },
        make("b", {}, bytes(size)),
        make("code", { title: borrower?.name ?? "" }, isLent ? (borrower?.name ?? "") : "cached"),
        make("small", {}, loans > 1 ? `lent ${count(loans)} times` : "lent once"),
      ),
    );
  const list = find("#blocks", HTMLElement);
  list.replaceChildren(...tiles);
  list.parentElement?.scrollTo(0, list.querySelector<HTMLElement>(".current")?.offsetTop ?? 0);
  const total = (isLent: boolean) =>
    bytes(sum(all.filter((block) => block.isLent === isLent).map(({ size }) => size))).replace(" ", "\u00a0");
  fill(
    "#blocks-total",
    `Of this run’s blocks so far, ${total(true)} are in use and ${total(false)} wait in the cache.`,
  );
}
