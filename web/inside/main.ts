// Inside a tensor program: runs the editor's text under the profiler, and shows one step of it on every floor.

import { startDemo } from "../shared/demo.js";
import { fill, find, make, offerFile } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { report } from "../shared/status.js";
import { showBlocks } from "./panels/blocks.js";
import { pointAt, program, setProgram } from "./panels/editor.js";
import { showFloors } from "./panels/floors.js";
import { showGraph } from "./panels/graph.js";
import { showSections } from "./panels/sections.js";
import { showShaders } from "./panels/shaders.js";
import { moveStepper, showStepper } from "./panels/stepper.js";
import { markStep, showSteps } from "./panels/steps.js";
import { showStorages } from "./panels/storages.js";
import { showTimeline } from "./panels/timeline.js";
import { type Preset, PRESETS } from "./presets.js";
import { Runner } from "./runner.js";
import { type Step, Story } from "./story.js";
import type { Outcome } from "./worker.js";

/** The name of the step to show after the next run. */
let focus = "";
/** Whether the program has changed since the run in progress began. */
let isStale = false;

function load(preset: Preset): void {
  setProgram(preset.source);
  fill("#hint", preset.hint);
  focus = preset.focus;
}

function show({ events, shaders, table, trace, dot, printed, failure }: Outcome): Story {
  const story = new Story(events);
  const choose = (step: Step | undefined) => {
    focus = step?.name ?? focus;
    const at = step ? story.steps.indexOf(step) : -1;
    markStep(at);
    moveStepper(at, story);
    pointAt(step?.line ?? 0);
    showFloors(step, story);
    showStorages(step, story);
    showGraph(step, story);
    showTimeline(step, story, choose);
    showBlocks(step, story);
    showShaders(step, story, shaders);
  };
  fill("#output", printed.join("\n"));
  find("#output", HTMLElement).hidden = printed.length === 0;
  fill("#table", table);
  find("#results", HTMLElement).hidden = story.steps.length === 0;
  offer("#save-trace", "trace.json", trace);
  offer("#save-dot", "graph.dot", dot);
  showSections(story);
  showSteps(story, choose);
  showStepper(story, choose);
  const lastCalled = story.steps.findLast(({ line }) => line > 0);
  choose(failure ? lastCalled : (story.steps.find(({ name }) => name === focus) ?? story.steps[0]));
  return story;
}

function offer(selector: string, name: string, contents: string | undefined): void {
  const button = find(selector, HTMLButtonElement);
  button.disabled = contents === undefined;
  button.onclick = () => offerFile(name, contents ?? "");
}

const presets = find("#presets", HTMLFieldSetElement);
const asked = new URLSearchParams(location.search).get("preset") ?? "";
for (const [value, preset] of Object.entries(PRESETS)) {
  const checked = value === (Object.hasOwn(PRESETS, asked) ? asked : "step");
  const input = make("input", { type: "radio", name: "preset", value, checked, onchange: () => load(preset) });
  presets.append(make("label", {}, input, preset.title));
  if (checked) load(preset);
}

const runner = new Runner();
const { device, run } = await startDemo(runner.thread);

/** The outcome of a program that left no profile. */
function failed(error: unknown): Outcome {
  const failure = error instanceof Error ? error.message : String(error);
  return { events: [], shaders: [], dropped: 0, table: "", trace: "", dot: undefined, printed: [], failure };
}

async function profile(): Promise<void> {
  isStale = false;
  report("Running", NaN);
  const outcome = await runner.run(program(), device.current).catch(failed);
  // The cast undoes TypeScript's belief that nothing changed it during the wait.
  if (isStale as boolean) return profile();
  const { steps } = show(outcome);
  if (outcome.failure) throw new Error(outcome.failure);
  const dropped = outcome.dropped > 0 ? `; the last ${count(outcome.dropped)} were left out` : "";
  report(`${count(steps.length)} steps, from ${count(outcome.events.length)} events${dropped}`);
}

function start(): void {
  isStale = true;
  run(profile);
}

find("#run", HTMLButtonElement).onclick = start;
find("#stop", HTMLButtonElement).onclick = () => runner.stop("The program was stopped.");
find("#source", HTMLTextAreaElement).onkeydown = ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) start();
};
presets.onchange = start;
device.addEventListener("change", start);
start();
