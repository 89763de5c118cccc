// A server component, which imports the package and renders a client component, which does too.

import { float32 } from "cresset";
import Trainer from "./trainer.jsx";

export default function Page() {
  return <Trainer label={float32} />;
}
