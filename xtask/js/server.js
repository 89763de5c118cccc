// A static server for the pages and the browser tests: on loopback, and cross-origin isolated.

import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import sirv from "sirv";

/** The folders that pages may load from. The rest of the checkout stays private. */
const PUBLIC = ["web", "pkg/dist", "examples", "benches", "tests", "node_modules"];

/**
 * Starts serving, on a free port unless one is given.
 * @param {number} port
 */
export function serve(port = 0) {
  const files = sirv(fileURLToPath(new URL("../..", import.meta.url)), { dev: true });
  const server = createServer((request, response) => {
    response.setHeader("Cross-Origin-Opener-Policy", "same-origin");
    response.setHeader("Cross-Origin-Embedder-Policy", "require-corp");
    const url = request.url ?? "/";
    const isPublic = PUBLIC.some((folder) => url.startsWith(`/${folder}/`)) && !/(\.|%2e){2}/i.test(url);
    if (isPublic) files(request, response);
    else if (url === "/") response.writeHead(302, { Location: "/web/" }).end();
    else response.writeHead(404).end();
  });
  return listen(server, port);
}

/**
 * Serves one folder's files to any page, as a model hub does.
 * @param {string} folder
 */
export function serveFolder(folder) {
  const files = sirv(folder, { setHeaders: (response) => response.setHeader("Access-Control-Allow-Origin", "*") });
  return listen(createServer(files), 0);
}

/**
 * @param {import("node:http").Server} server
 * @param {number} port
 */
async function listen(server, port) {
  await once(server.listen(port, "127.0.0.1"), "listening");
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { origin: `http://127.0.0.1:${address.port}`, close: () => server.close() };
}
