// Where the journal of a pipeline or flow is kept.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { applyToComposition } from "../core/composition/apply.js"
import type { CompositionEvent } from "../core/composition/events.js"
import { type Composition, initialComposition } from "../core/composition/state.js"
import type { Fold } from "./journal.js"
import { FILES } from "./paths.js"

export const COMPOSITION_FOLD: Fold<Composition, CompositionEvent> = {
  initial: initialComposition,
  apply: applyToComposition,
  durable: ["entered", "met", "ticking", "parked", "retried", "unparked", "moved", "asked", "answered", "exit"],
}

export function compositionDir(dir: string): string {
  return join(dir, "composition")
}

/** A file may turn from a loop into a pipeline and back. A composition archives the loop's journal as it starts. */
export function isComposition(dir: string): boolean {
  return existsSync(join(compositionDir(dir), FILES.journal)) && !existsSync(join(dir, FILES.journal))
}
