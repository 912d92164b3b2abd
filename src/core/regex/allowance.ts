/** The steps that a search may take for each character of its text, before it draws on the shared ones. */
const OWN_STEPS = 8;
export const SHARED_STEPS = 10_000_000;

/** Shared by all searches until the code that started them gives way, so that many texts cannot add up to a freeze. */
let sharedLeft = SHARED_STEPS;

export class TooManySteps extends Error {
  override readonly name = "TooManySteps";
  override readonly message = "A pattern takes too many steps on this text.";
}

/** Counts steps, and throws `TooManySteps` when they run out. */
export type Spend = (steps: number) => void;

export function allowanceFor(text: string, most = Infinity): Spend {
  let paidFor = OWN_STEPS * (text.length + 8);
  let spent = 0;
  return (steps) => {
    spent += steps;
    if (spent > most) throw new TooManySteps();
    if (spent <= paidFor) return;
    if (sharedLeft === SHARED_STEPS) queueMicrotask(refill);
    sharedLeft -= spent - paidFor;
    paidFor = spent;
    if (sharedLeft < 0) throw new TooManySteps();
  };
}

function refill(): void {
  sharedLeft = SHARED_STEPS;
}
