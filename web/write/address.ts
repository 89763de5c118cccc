// Where a model's files are.

export interface Address {
  /** What the page calls the model. */
  name: string;
  /** The URL of its folder, with the last slash. */
  folder: string;
}

const HUGGING_FACE = "https://huggingface.co";
const BRANCH = "/resolve/main/";
const REPOSITORY = /^\w[\w.-]*(\/\w[\w.-]*)?$/;

/** Where names are looked up: on Hugging Face, or on the mirror that the page's address gives. */
const hub = new URLSearchParams(location.search).get("hub")?.replace(/\/$/, "") ?? HUGGING_FACE;

/** Takes a repository's name, the URL of its page, or the URL of a folder. If `text` is none, there is no address. */
export function addressOf(text: string): Address | undefined {
  const name = text.startsWith(`${HUGGING_FACE}/`) ? text.slice(HUGGING_FACE.length + 1).replace(/\/$/, "") : text;
  if (REPOSITORY.test(name)) return { name, folder: `${hub}/${name}${BRANCH}` };
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) return undefined;
  const { origin, pathname, search, username, password } = new URL(text);
  // Each would be lost on the way to a file.
  if (search || username || password) return undefined;
  return addressAt(origin + pathname.replace(/\/?$/, "/"));
}

/** The address of the model in `folder`, which has a short name if it is on the hub. */
export function addressAt(folder: string): Address {
  const isOnHub = folder.startsWith(`${hub}/`) && folder.endsWith(BRANCH);
  return { name: isOnHub ? folder.slice(hub.length + 1, -BRANCH.length) : folder.slice(0, -1), folder };
}
