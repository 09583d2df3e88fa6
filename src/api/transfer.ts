// Running a loop in a fresh clone, and carrying its work and state to another machine through git.
export { readList } from "../language/lists/read.js"
export { loadLoop } from "./load.js"
export { BareRepo, pushCommit, type RefUpdate } from "./transfer/bare-repo.js"
export { type BaseCommit, type Checkout, discardCheckout, loadProject, openCheckout } from "./transfer/checkout.js"
export { holdsSecret, refuseLeaks } from "./transfer/leaks.js"
export { packResult, packState, restoreState } from "./transfer/state.js"
