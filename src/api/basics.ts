// What every shell needs. `loop --help` loads this module, so it must import nothing heavy.
import { LoopError } from "../errors.js"

export { LoopBusy, LoopError, messageOf } from "../errors.js"
export { readOwnFile } from "../state/own-files.js"
export { shortageOf } from "../state/shortage.js"
export { VERSION } from "../version.js"

export function refuseFlag(flag: string, typed: string, next: string): never {
  throw new LoopError("bad-flag", `${flag} cannot be "${typed}".`, next)
}
