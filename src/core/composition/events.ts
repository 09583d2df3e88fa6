// The journal of a pipeline or flow. Its loops keep journals of their own; this one holds what lies between them.
// These shapes are a stored format: later releases must go on reading them.
import type { ListItem } from "../../plan/item.js"
import type { Plan } from "../../plan/plan.js"
import type { Answer, Question } from "../events.js"
import type { OutageEvent } from "../outages.js"
import type { Exit } from "../results.js"
import type { Part } from "./parts.js"

export type PartKind = Part["kind"]

export interface Outline {
  kind: PartKind
  /** Unique among its siblings. */
  name: string
  /** The names that lead to it, as in "build › tests". Events carry it as `part`. */
  path: string
  /** Of its state folder, if it is a loop. */
  id?: string
  /** The paths of the items that must be met before this one. */
  needs?: string[]
  parts: Outline[]
}

export interface Composed {
  type: "composed"
  kind: "pipeline" | "flow"
  title?: string
  file?: string
  /** Absolute. */
  workspace: string
  usd: number | null
  runsAs?: string
  parts: Outline[]
  checkOnly: boolean
  /** Only of one that was given on the command line, so that it can be run again by its name. */
  plan?: Plan
}

/** A part that was met. `demand` is a hash of what was asked of it, and `note` is for the steps after it. */
export interface MetPart {
  demand: string
  note: string
}

/** Where the work on a part that may be parked began. */
export interface Outset {
  /** Its first loop's work tree, as the plan has it, and that loop's path. */
  workspace: string
  loop: string
  /** The tree, and the same without the workers' changes that nobody has accepted. */
  tree: string
  original: string
}

/** A part that was not met, and that the run went on without. */
export interface Parked {
  exit: Exit
  /** What its list calls it, if it is an item. */
  id?: string
  /** A hash of what was asked of it and of its limits. Once that changes, it is tried again. */
  terms: string
  /** Its work is the change from the snapshot `base` to `tree`. */
  base: string
  tree: string
  /** It ran beside others, and its work is still in its worktree. */
  aside?: boolean
  /** It is to be taken up again; with `renew`, its rounds and its own dollars count anew. */
  retry?: boolean
  renew?: boolean
}

/** An item as it was when work on it began. Once it is done, its list may show it otherwise, or not at all. */
export interface StoredItem {
  item: ListItem
  /** It was met, so a done mark on it is ours. */
  met?: boolean
  ticked?: boolean
}

/** Files on their way out of the work tree or back into it: the change from the snapshot `from` to `tree`. */
export interface WorkMove extends Outset {
  from: string
}

/** Where every part's command checks passed together. */
export interface Verified {
  tree: string
  bar: string
  /** For work that is spread over separate trees: each of them, the first included. `top` is absolute. */
  trees?: { top: string; tree: string }[]
}

export type CompositionEvent =
  | Composed
  /** The parts under `path` are known, or there is one more of them. */
  | { type: "listed"; path: string; parts: Outline[]; more?: boolean }
  | { type: "added"; path: string; part: Outline }
  | { type: "entered"; path: string; subject: string }
  | { type: "spent"; usd: number | null; caps: string[] }
  | OutageEvent
  | ({ type: "met"; path: string } & MetPart)
  /** `sameWork`: judges only changed their minds about the same files, which is no reason for new dollars. */
  | { type: "unmet"; path: string; gates?: string[]; sameWork?: boolean }
  | ({ type: "began"; path: string } & Outset)
  | { type: "item"; path: string; item: ListItem }
  /** The item is met, and is about to be marked as done. */
  | { type: "ticking"; path: string }
  /** A part that `began` is met and committed. */
  | { type: "finished"; path: string; ticked?: boolean }
  | { type: "committed"; path: string; commit: string }
  | { type: "parked"; path: string; parked: Parked; move?: WorkMove }
  /** Somebody or something asks for a parked part to be taken up, and then it is. */
  | { type: "retried"; path: string; renew?: boolean }
  | { type: "unparked"; path: string; outset?: Outset; move?: WorkMove }
  | { type: "moved"; path: string }
  /** The whole had settled, and each of its parts is to be verified again. */
  | { type: "rechecked" }
  | { type: "asked"; path: string; question: Question }
  | { type: "answered"; path: string; answer: Answer }
  | ({ type: "verified" } & Verified)
  | { type: "exit"; exit: Exit; seq: number }
