import type { SandboxPlan } from "../../plan/plan.js"

export type Sandbox = { kind: "bubblewrap"; program: string } | { kind: "seatbelt" } | { kind: "none"; why: string }

/** What an agent, or a command that runs its code, may touch. Paths are absolute; where they nest, the deepest decides. */
export interface Confinement {
  workTree: string
  /** Whether the work tree, with its repository, may be written. */
  write: boolean
  /** A folder that is missing is made. */
  writable: string[]
  /** One that is missing stays so: if it appears during the turn, it is moved to the state folder. */
  readOnly: string[]
  hidden: string[]
  /** Readable though under `hidden`. */
  visible: string[]
  /** The credentials that it is given, as `may use` writes them. */
  mayUse?: string[] | "all"
  /** Variables to withhold beside the usual ones. */
  alsoWithheld?: string[]
  /** The project's package indexes, whose logins it is given. */
  indexHosts?: string[]
  /** It is an agent's program, so it keeps the keys and logins of model services. */
  reachesModel?: boolean
  /** Folders in which it seems to write, though nothing changes there. Needs bubblewrap 0.11. */
  throwaway?: string[]
  /** The agent's model service, as hosts or URLs, which stays reachable under `limits`. */
  hosts?: string[]
  limits?: SandboxPlan
  /** Told of each `readOnly` path that appeared, and where it now is. */
  onSetAside?(path: string, keptAt: string): void
}

export type Access = "write" | "throwaway" | "read" | "none"

/** The access to a real path and all below it, unless a deeper rule says otherwise. */
export interface Rule {
  path: string
  access: Access
  /** For a masked file: it reads as empty. Tools stop at a settings file that they may not read. */
  blank?: boolean
}

/** The file system as a sandboxed program finds it. */
export interface Layout {
  /** The access where no rule applies. */
  base: "read" | "write"
  /** Shallowest first. */
  rules: Rule[]
  /** The paths that must stay as they are, present or not, with their links unresolved. */
  fixed: string[]
}
