// Our own reports, where somebody has saved one in the work tree, as `loop log --html > loop.html` does.
import { createHash } from "node:crypto"
import { join } from "node:path"
import { isCode, isConfiguration } from "./kinds.js"
import { readRecord, writeRecord } from "./records.js"

/** Its path in the tree, and the id that git gives its bytes. With any other bytes it is a file like any other. */
export type SavedReport = [path: string, blob: string]

const FILE = "reports.json"
const MAX_REPORTS = 100

export function savedReports(treeDir: string): SavedReport[] {
  return readRecord<SavedReport[]>(join(treeDir, FILE)) ?? []
}

/** A file that a program would load is never left out of the tree, whoever wrote it. */
export function noteReport(treeDir: string, path: string, text: string): void {
  if (isCode(path) || isConfiguration(path)) return
  const blob = createHash("sha1")
    .update(`blob ${Buffer.byteLength(text)}\0`)
    .update(text)
    .digest("hex")
  const others = savedReports(treeDir).filter(([known]) => known !== path)
  writeRecord(join(treeDir, FILE), [...others, [path, blob]].slice(-MAX_REPORTS))
}
