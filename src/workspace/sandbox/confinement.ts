import type { SandboxPlan } from "../../plan/plan.js"
import type { Origin } from "../origin.js"
import type { ForeignTrees } from "./servers.js"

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
  /** The agent's name. One of the named programs keeps only its own keys and login. */
  program?: string
  /** Folders in which it seems to write, though nothing changes there. Needs bubblewrap 0.11. */
  throwaway?: string[]
  /** The agent's model service, as hosts or URLs, which stays reachable under `limits`. */
  hosts?: string[]
  limits?: SandboxPlan
  mount?: Mount
  foreignTrees?: ForeignTrees
  /** Told of each `readOnly` path that appeared, and where it now is. */
  onSetAside?(path: string, keptAt: string): void
}

/** A copy that programs find in the place of the tree that it was made from. */
export interface Mount {
  /** The copy, or an overlay's upper layer. What programs write lands here. */
  dir: string
  /** The tops of the trees in whose place it is. */
  covers: string[]
  /** Those trees, for the copy's links to lead to. */
  origins: Origin[]
  overlay?: Overlay
  /** Files of the copy, each with another to show in its place. */
  pointers?: { name: string; file: string }[]
}

export interface Overlay {
  /** The lowest first. */
  lower: string[]
  work: string
  /** Whether the live tree's file of this name shows through. */
  shows(name: string): boolean
}

export type PathAccess = "write" | "throwaway" | "read" | "none"

/** The access to a real path and all below it, unless a deeper rule says otherwise. */
export interface Rule {
  path: string
  access: PathAccess
  /** For a masked file: it reads as empty. Tools stop at a settings file that they may not read. */
  blank?: boolean
  /** What is mounted there, if not what is there anyway. */
  source?: string
  /** `source` is the upper layer of this. */
  overlay?: Overlay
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
