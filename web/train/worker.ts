// Holds the network that is being trained.

import * as torch from "cresset";
import { host } from "../shared/host.js";
import { loadData, type Source } from "./data.js";
import { Session } from "./session.js";

let session: Session | undefined;

function current(): Session {
  if (!session) throw new Error("No network has been trained yet");
  return session;
}

const api = {
  /** Starts a new network, and gives the pictures that it will make predictions for. */
  async begin(source: Source, device: torch.Device, onProgress: (bytes: number) => void): Promise<ImageBitmap[]> {
    torch.manualSeed(0);
    session = new Session(await loadData(source, device, onProgress));
    return session.pictures();
  },
  advance: () => current().advance(),
  checkpoint: () => current().checkpoint(),
};

export type Api = typeof api;
host(api);
