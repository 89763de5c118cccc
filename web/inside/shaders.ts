// The WGSL of the kernels that did a step's work.

import { find, make } from "../shared/dom.js";
import { highlight } from "../shared/highlight.js";
import { only, type Step, type Story } from "./story.js";

const choice = find("#kernel", HTMLSelectElement);
const text = find("#wgsl", HTMLPreElement);
const excuse = find("#no-wgsl", HTMLElement);

export function showShaders(step: Step | undefined, story: Story, shaders: string[]): void {
  const dispatches = step ? [...only("dispatch", step.events), ...story.serversOf(step)] : [];
  const names = new Map(dispatches.map(({ shader, name }) => [shader, name]));
  choice.replaceChildren(...Array.from(names, ([shader, name]) => make("option", { value: String(shader) }, name)));
  choice.hidden = text.hidden = names.size === 0;
  excuse.hidden = names.size > 0;
  excuse.textContent =
    shaders.length > 0
      ? "This step launched no kernel."
      : "The CPU’s kernels are compiled ahead of time. On the GPU, a shader is written for the dtypes and layouts at hand.";
  const show = () => text.replaceChildren(...(names.size > 0 ? highlight(shaders[Number(choice.value)] ?? "") : []));
  choice.onchange = show;
  show();
}
