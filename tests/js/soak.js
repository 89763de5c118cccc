// One training loop, run with `scope` and with no clean-up at all. It runs in Node and in a page.

import * as torch from "cresset";

const { nn } = torch;
const [BATCH, FEATURES, HIDDEN, CLASSES] = [256, 16, 1024, 10];
/** The two loops take turns, so that a busy machine slows both alike. */
const ROUNDS = 10;

/**
 * Gives the bytes that the loop without clean-up leaves to the collector, how far its peak of reserved memory is above
 * that with `scope`, and the seconds that each takes.
 * @param {torch.Device} device
 * @param {number} steps
 */
export async function soak(device, steps) {
  torch.manualSeed(0);
  const [inner, outer] = [new nn.Linear(FEATURES, HIDDEN).to(device), new nn.Linear(HIDDEN, CLASSES).to(device)];
  const optimizer = new torch.optim.Adam([...inner.parameters(), ...outer.parameters()]);
  const step = () => {
    const x = torch.randn([BATCH, FEATURES], { device });
    const hidden = inner.forward(x);
    const logits = outer.forward(hidden.relu().mul(0.5).add(hidden));
    const loss = nn.functional.crossEntropy(logits, x.narrow(1, 0, CLASSES).argmax(1));
    optimizer.zeroGrad();
    loss.backward();
    optimizer.step();
    return loss.item();
  };

  let [garbage, loss] = [0, NaN];
  /** @param {() => Promise<number>} run */
  const round = async (run) => {
    let peak = 0;
    const start = performance.now();
    for (let done = 0; done < steps / ROUNDS; done++) {
      const before = torch.memoryStats(device).allocatedBytes;
      const read = run();
      const { allocatedBytes, reservedBytes } = torch.memoryStats(device);
      if (run === step) garbage += allocatedBytes - before;
      peak = Math.max(peak, reservedBytes);
      loss = await read;
    }
    return { peak, seconds: (performance.now() - start) / 1000 };
  };

  const firstLoss = await torch.scope(step);
  const scoped = [];
  const bare = [];
  for (let turn = 0; turn < ROUNDS; turn++) {
    scoped.push(await round(() => torch.scope(step)));
    bare.push(await round(step));
  }
  /** @param {{ seconds: number }[]} rounds */
  const seconds = (rounds) => rounds.reduce((sum, part) => sum + part.seconds, 0);
  // Later rounds with `scope` inherit the other loop's garbage and cache.
  const extraPeak = Math.max(...bare.map(({ peak }) => peak)) - Number(scoped[0]?.peak);
  return {
    garbage,
    extraPeak,
    scopedSeconds: seconds(scoped),
    bareSeconds: seconds(bare),
    hasLearnt: loss < firstLoss,
  };
}
