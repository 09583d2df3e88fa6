// What the worker may and may not touch.
import { flag, names, section } from "../setting.js"
import { about } from "../wording.js"

export interface AccessPlan {
  /** Globs that the worker may not change. */
  protect: string[]
  /** Globs of the files that are the work, less those that start with `!`. Absent: evidence decides. */
  work?: string[]
  /** Globs of tests and configuration that it may change without a ruling. */
  mayChange: string[]
  /** Paths outside the work tree that it may write. */
  mayWrite: string[]
  /** Paths that neither it nor the judges may read. */
  hide: string[]
  /** Credentials that are otherwise out of reach: paths such as "~/.aws", and variables such as "GH_TOKEN". */
  mayUse?: string[]
  /** Checks, hooks and set-up get the user's full privileges. The agents stay confined. */
  unconfinedChecks?: boolean
}

export const ACCESS = section<AccessPlan>(
  { joint: "last", bar: false },
  {
    protect: {
      ...names("protect: GLOBS", "protects?"),
      default: [],
      merge: "restriction",
      joint: "all",
      bar: true,
      explain: about((list) => `It may never change ${list}.`),
    },
    work: {
      ...names("the work: GLOBS", "the work"),
      joint: "all",
      bar: true,
      explain: about((list) => `The work is ${list}, and any new file.`),
    },
    mayChange: {
      ...names("may change: GLOBS", "may change"),
      default: [],
      joint: "all",
      bar: true,
      explain: about((list) => `It may change ${list} without a ruling.`),
    },
    mayWrite: {
      ...names("may write: PATHS", "may write(?: to)?"),
      default: [],
      joint: "all",
      userOnly: "`may write`",
      explain: about((list) => `It may also write to ${list}.`),
    },
    hide: {
      ...names("hide: PATHS", "hides?"),
      default: [],
      merge: "restriction",
      joint: "all",
      bar: true,
      explain: about((list) => `It cannot see ${list}.`),
    },
    mayUse: {
      ...names("may use: PATHS, VARIABLES", "may use", "the paths or variables"),
      joint: "all",
      userOnly: "`may use`",
      explain: about((list) => `It may use ${list}, and so may the checks and the judges.`),
    },
    unconfinedChecks: {
      ...flag("run the checks unconfined", "run (?:the )?checks unconfined"),
      userOnly: "`run the checks unconfined`",
      explain: () => "Checks, hooks and set-up run its code unconfined, with all your privileges.",
    },
  },
)
