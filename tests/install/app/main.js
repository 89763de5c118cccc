// A program, or a worker, that trains.

import { train } from "./step.js";

// Vite builds a worker as a classic script, which cannot await at its top level.
void train();
