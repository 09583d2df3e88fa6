import type { Functions } from "./callbacks.js"
import type { Plan } from "./plan.js"

export { noFunctions } from "./callbacks.js"

/** All that it takes to run a plan: which loop it is, and the functions that it names. */
export interface LoopSpec<P extends Plan = Plan> {
  /** The project folder, absolute. */
  root: string
  name: string
  plan: P
  functions: Functions
}
