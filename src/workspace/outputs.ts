import { isCode, isConfiguration } from "./kinds.js"
import { readRecord, writeRecord } from "./records.js"
import type { SavedReport } from "./reports.js"
import type { Store } from "./store.js"
import { differences, edited, fileAt } from "./trees.js"

interface Remembered {
  /** Each output's blob, as the checks left it. */
  outputs: [string, string][]
  /** Untracked files of the tree that the last checks rewrote, with what they left. */
  rewritten: [string, string][]
}

const REPORT = /(^|\/)(coverage|htmlcov|test-results)\/|(^|\/)(\.?coverage|junit)[^/]*$|\.(log|tsbuildinfo)$/

/**
 * Tells the output of checks from the tree. A file is output when the checks created it, or rewrite it on every run.
 * It is tree again once someone else writes code into it, or anything that the checks then leave standing.
 * Runner configuration is never output, whoever wrote it. A report of ours is output while it is as we wrote it.
 */
export class Outputs {
  private readonly outputs: Map<string, string>
  private rewritten: Map<string, string>
  private saved: string
  /** The scan from which the latest tree was taken. */
  private latest?: string

  constructor(
    private readonly store: Store,
    private readonly file: string,
    /** Those of our own reports that git does not track. */
    private readonly reports: () => SavedReport[],
  ) {
    const remembered = readRecord<Remembered>(file)
    this.outputs = new Map(remembered?.outputs)
    this.rewritten = new Map(remembered?.rewritten)
    this.saved = JSON.stringify(this.record())
  }

  /** The files of `scan` that are output. */
  within(scan: string): string[] {
    const ofChecks = [...this.outputs].flatMap(([path, left]) => {
      const now = fileAt(this.store, scan, path)
      return now && (now.id === left || !isCode(path)) ? [path] : []
    })
    return [...new Set([...ofChecks, ...this.reportsIn(scan)])]
  }

  treeOf(scan: string): string {
    const outputs = this.within(scan).map((path) => [path, undefined] as const)
    return outputs.length > 0 ? edited(this.store, scan, outputs) : scan
  }

  /** Notes the files as they are before any checks. */
  see(scan: string): void {
    this.latest = scan
    const standing = new Set(this.within(scan))
    for (const path of this.outputs.keys()) {
      if (!standing.has(path) && isCode(path)) this.outputs.delete(path)
    }
    this.save()
  }

  /** At a baseline, only what is still as the checks left it, and still untracked, stays output. */
  review(scan: string, tracked: ReadonlySet<string>): void {
    for (const [path, left] of this.outputs) {
      if (tracked.has(path) || fileAt(this.store, scan, path)?.id !== left) this.outputs.delete(path)
    }
    this.see(scan)
  }

  /** Learns from what the checks did between the tree `before` and `scan`. */
  learn(before: string, scan: string, tracked: ReadonlySet<string>): void {
    const earlier = new Map(this.outputs)
    const rewritten = new Map<string, string>()
    const reports = this.reportsIn(scan)
    for (const { path, before: was, after: now } of differences(this.store, before, scan)) {
      if (!now || tracked.has(path) || reports.includes(path) || isConfiguration(path)) continue
      if (was ? this.isVolatile(path, was.id) : !this.wasAdopted(path, now.id)) this.outputs.set(path, now.id)
      else if (was) rewritten.set(path, now.id)
      else this.outputs.delete(path)
    }
    for (const path of earlier.keys()) if (!fileAt(this.store, scan, path)) this.outputs.delete(path)
    this.rewritten = rewritten
    this.see(scan)
  }

  private reportsIn(scan: string): string[] {
    return this.reports().flatMap(([path, blob]) => (fileAt(this.store, scan, path)?.id === blob ? path : []))
  }

  /** A formatter leaves its own result alone; a report is different every time. */
  private isVolatile(path: string, was: string): boolean {
    return !isCode(path) && (this.rewritten.get(path) === was || REPORT.test(path))
  }

  private wasAdopted(path: string, now: string): boolean {
    const left = this.outputs.get(path)
    if (left === undefined || left === now || this.latest === undefined) return false
    return fileAt(this.store, this.latest, path)?.id === now
  }

  private record(): Remembered {
    return { outputs: [...this.outputs], rewritten: [...this.rewritten] }
  }

  private save(): void {
    const text = JSON.stringify(this.record())
    if (text !== this.saved) writeRecord(this.file, this.record())
    this.saved = text
  }
}
