// The choice of device, and the badge that says which is in use.

import type { Device } from "cresset";
import { find, make } from "./dom.js";
import type { Machine } from "./host.js";

const REMEMBERED = "cresset-device";

export class DeviceChoice extends EventTarget {
  readonly #machine: Machine;
  readonly #badge = make("span", { id: "badge" });
  readonly #controls = make("fieldset", { className: "segmented", ariaLabel: "Device" });
  #current: Device;

  /** Starts with the device in the address, or the one last chosen in this tab, or the GPU if it is hardware. */
  constructor(machine: Machine) {
    super();
    this.#machine = machine;
    const asked = new URLSearchParams(location.search).get("device") ?? sessionStorage.getItem(REMEMBERED);
    const wantsGpu = asked ? asked === "gpu" : !machine.gpu?.software;
    this.#current = wantsGpu && machine.gpu ? "gpu" : "cpu";
    this.#controls.append(this.#option("cpu"), this.#option("gpu"));
    this.#showBadge();
    find("body > header", HTMLElement).append(make("div", { className: "device" }, this.#badge, this.#controls));
  }

  get current(): Device {
    return this.#current;
  }

  /** The current device, in a few words. */
  get description(): string {
    const { gpu, threads } = this.#machine;
    if (gpu && this.#current === "gpu") return `${gpu.name || "WebGPU"}${gpu.software ? " (software)" : ""}`;
    return `wasm, ${threads} thread${threads === 1 ? "" : "s"}${gpu ? "" : "; no WebGPU"}`;
  }

  set disabled(disabled: boolean) {
    this.#controls.disabled = disabled;
  }

  #option(value: Device): HTMLElement {
    const disabled = value === "gpu" && !this.#machine.gpu;
    const input = make("input", { type: "radio", name: "device", value, disabled, checked: value === this.#current });
    input.onchange = () => {
      this.#current = value;
      sessionStorage.setItem(REMEMBERED, value);
      this.#showBadge();
      this.dispatchEvent(new Event("change"));
    };
    return make("label", { title: disabled ? this.#machine.whyNoGpu : "" }, input, value.toUpperCase());
  }

  #showBadge(): void {
    this.#badge.dataset.device = this.#current;
    this.#badge.title = this.#badge.textContent = this.description;
  }
}
