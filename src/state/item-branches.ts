// The branches that a list's items were given, oldest first. Each stands on the one before it.
import { join } from "node:path"
import { readJson, writeWhole } from "./files.js"

/** Each step is taken once, so that a branch that was merged and deleted does not come back. */
export interface ItemBranch {
  /** Of the item's part. */
  path: string
  name: string
  commit: string
  /** Of its pull request. */
  title: string
  made?: boolean
  pushed?: boolean
  pullRequest?: string
}

export interface BranchStack {
  /** The commit that the first stands on. */
  bottom: string
  branches: ItemBranch[]
}

const FILE = "git/item-branches.json"

export function readBranchStack(dir: string): BranchStack | undefined {
  return readJson<BranchStack>(join(dir, FILE))
}

export function writeBranchStack(dir: string, stack: BranchStack): void {
  writeWhole(join(dir, FILE), JSON.stringify(stack), { flush: true })
}
