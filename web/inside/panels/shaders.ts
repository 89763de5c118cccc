// The WGSL of the kernels that did a step's work.

import { fill, find, make } from "../../shared/dom.js";
import { highlight } from "../../shared/highlight.js";
import { type EventOf, only } from "../events.js";
import type { Step, Story } from "../story.js";
import { isPointwise, layOut } from "./wgsl.js";

const ON_THE_CPU =
  "The CPU’s kernels are compiled ahead of time. On the GPU, a shader is written for the ops and dtypes at hand.";

const choice = find("#kernel", HTMLSelectElement);
const text = find("#wgsl", HTMLPreElement);

export function showShaders(step: Step | undefined, story: Story, shaders: string[]): void {
  const dispatches = step ? [...story.laterDispatchesOf(step), ...only("dispatch", step.events)] : [];
  const distinct = [...new Map(dispatches.map((dispatch) => [dispatch.shader, dispatch])).values()];
  choice.replaceChildren(...distinct.map(({ name }) => make("option", {}, name)));
  choice.hidden = distinct.length < 2;
  text.hidden = distinct.length === 0;
  choice.onchange = () => showShader(distinct[choice.selectedIndex], story, shaders);
  showShader(distinct[0], story, shaders);
}

function showShader(dispatch: EventOf<"dispatch"> | undefined, story: Story, shaders: string[]): void {
  const items = shaders[dispatch?.shader ?? -1]?.trim().split("\n") ?? [];
  const draw = (item: string) =>
    make("span", { className: isPointwise(item) ? "pointwise" : "" }, ...highlight(layOut(item)));
  text.replaceChildren(...items.map(draw));
  const pointwise = text.querySelector<HTMLElement>(".pointwise");
  text.scrollTop = pointwise ? pointwise.offsetTop - text.clientHeight / 5 : 0;

  if (!dispatch) {
    fill("#shader", shaders.length > 0 ? "This step needed no kernel." : ON_THE_CPU);
    return;
  }
  const ops = story.opsOf(dispatch).join(", ");
  const shading = pointwise ? " The shaded lines do the pointwise work." : "";
  fill("#shader", make("code", {}, dispatch.name), ops ? `, as it was written for ${ops}.` : ".", shading);
}
