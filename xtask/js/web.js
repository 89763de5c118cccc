// Serves the pages on the port given, until it is interrupted.

import { serve } from "./server.js";

const { origin } = await serve(Number(process.argv[2]));
console.log(`The pages are at ${origin}/web/`);
