// Lists the models that the browser keeps, each with a button that deletes it.

import { isBusy } from "../shared/demo.js";
import { fill, make } from "../shared/dom.js";
import { bytes } from "../shared/format.js";
import { type Address, addressAt } from "./address.js";
import { type KeptModel, keptModels } from "./cache.js";

export class Shelf {
  readonly #onDelete: (address: Address) => void;
  #models: KeptModel[] = [];

  constructor(onDelete: (address: Address) => void) {
    this.#onDelete = onDelete;
  }

  has({ folder }: Address): boolean {
    return this.#models.some((model) => model.folder === folder);
  }

  async refresh(): Promise<void> {
    this.#models = await keptModels();
    fill("#kept", ...this.#models.map((model) => this.#item(model)));
  }

  #item(model: KeptModel): HTMLElement {
    const address = addressAt(model.folder);
    const ariaDisabled = String(isBusy());
    const button = make("button", { type: "button", ariaLabel: `Delete ${address.name}`, ariaDisabled }, "Delete");
    button.dataset.idle = "";
    button.onclick = () => this.#onDelete(address);
    const size = make("span", { className: "size" }, bytes(model.bytes));
    return make("li", {}, make("code", {}, address.name), size, button);
  }
}
