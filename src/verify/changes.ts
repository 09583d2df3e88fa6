import { treeFiles } from "../bar/tree-files.js"
import type { TreeFiles } from "../ecosystems/ecosystem.js"
import type { Store } from "../workspace/store.js"
import { type Difference, differences } from "../workspace/trees.js"

/** What workers have changed, and nobody has accepted. */
export interface Changes {
  original: string
  tree: string
  before: TreeFiles
  after: TreeFiles
  /** Without those that `may change` allows. */
  files: Difference[]
  allowed: Difference[]
}

export function changesOf(store: Store, original: string, tree: string, mayChange: (path: string) => boolean): Changes {
  const all = differences(store, original, tree)
  return {
    ...{ original, tree, before: treeFiles(store, original), after: treeFiles(store, tree) },
    files: all.filter(({ path }) => !mayChange(path)),
    allowed: all.filter(({ path }) => mayChange(path)),
  }
}
