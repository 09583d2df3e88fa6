import type { Difference } from "../workspace/trees.js"
import type { Files } from "./reach.js"

/** What workers have changed, and nobody has accepted. */
export interface Changes {
  original: string
  tree: string
  before: Files
  after: Files
  originalFiles(): string[]
  /** Without those that `may change` allows. */
  files: Difference[]
  allowed: Difference[]
}
