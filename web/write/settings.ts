// The form in which the visitor chooses a model and a prompt.

import type { Device, quantization } from "cresset";
import { find } from "../shared/dom.js";
import { type Address, addressOf } from "./address.js";

export interface Settings {
  address: Address;
  device: Device;
  quantize: quantization.Scheme | undefined;
  prompt: string;
  chat: boolean;
  tokens: number;
  temperature: number;
  seed: number;
}

const input = (name: string) => find(`[name=${name}]`, HTMLInputElement);
const checked = (name: string) => find(`[name=${name}]:checked`, HTMLInputElement);

export const form = find("#desk", HTMLFormElement);
const prompt = find("#prompt", HTMLTextAreaElement);

/** The chosen model's name or URL, as it was typed. */
export function chosenModel(): string {
  return checked("preset").value || input("model").value.trim();
}

export function readSettings(device: Device): Settings {
  const model = chosenModel();
  const address = addressOf(model);
  const wanted = "a name on Hugging Face, such as openai-community/gpt2, or the plain URL of a folder";
  if (!address) throw new Error(model ? `"${model}" is not ${wanted}` : `The model needs ${wanted}`);
  return {
    address,
    device,
    quantize: (checked("quantize").value as quantization.Scheme | "") || undefined,
    prompt: prompt.value,
    chat: input("chat").checked,
    tokens: input("tokens").valueAsNumber,
    temperature: input("temperature").valueAsNumber,
    seed: input("seed").value ? input("seed").valueAsNumber : Math.floor(Math.random() * 2 ** 32),
  };
}

find("#models", HTMLElement).onchange = () => {
  const { value, dataset } = checked("preset");
  find("#other", HTMLElement).hidden = value !== "";
  input("chat").checked = "chat" in dataset;
  // A prompt that the visitor wrote stays.
  if (dataset.prompt && prompt.value === prompt.defaultValue) prompt.value = prompt.defaultValue = dataset.prompt;
};
form.onkeydown = (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.requestSubmit();
};
// Also while cresset starts, when the browser would load the page again with the prompt in its address.
form.addEventListener("submit", (event) => event.preventDefault());
