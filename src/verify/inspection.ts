import type { Ledger } from "../bar/ledger.js"
import type { Roles } from "../bar/role.js"
import type { IgnoredChange } from "../workspace/ignored-record.js"
import type { Changes } from "./changes.js"
import type { GuardContext } from "./guard.js"

/** One green tree, and what it is compared with. */
export interface Inspection {
  ctx: GuardContext
  ledger: Ledger
  roles: Roles
  changes: Changes
  /** What workers, or the checks that ran their code, did to ignored files. */
  ignored: IgnoredChange[]
  /** Absolute paths that no message may name or show. */
  hidden: string[]
  /** A server that runs the live tree has appeared since the work began. */
  hasNewServer: boolean
  signal: AbortSignal
}
