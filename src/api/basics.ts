// What every shell needs. `loop --help` loads this module, so it must import nothing else.
export { LoopBusy, LoopError, messageOf } from "../errors.js"
export { VERSION } from "../version.js"
