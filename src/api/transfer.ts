// Running a loop in a fresh clone, and carrying its work and state to another machine through git.

export { printedBy } from "../language/lists/command.js"
export { fillLoop } from "../language/lists/fill.js"
export { called } from "../language/lists/order.js"
export { parseOutput, readList, type TaskList } from "../language/lists/read.js"
export type { ListItem } from "../plan/item.js"
export { loadLoop } from "./load.js"
export { BareRepo, pushCommit, type RefUpdate } from "./transfer/bare-repo.js"
export { buildOn } from "./transfer/build-on.js"
export { type BaseCommit, type Checkout, discardCheckout, loadProject, openCheckout } from "./transfer/checkout.js"
export { holdsSecret, refuseLeaks } from "./transfer/leaks.js"
export { packResult, packState, restoreState } from "./transfer/state.js"
