// gotestsum names no test that passes, but it saves the events of `go test -json` to the file that a variable names.
import { mkdtemp, open, realpath, rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { makefileOf, scriptOf } from "../../workspace/project.js"
import { Excerpt } from "../excerpt.js"
import { type ReportReader, TestTally } from "../tally.js"
import { goJsonReader } from "./report.js"

const DONE = /^DONE (\d+ runs, )?(\d+) tests?(?:, (\d+) skipped)?(?:, (\d+) failures?)?(?:, \d+ errors?)? in /

export interface Gotestsum {
  env: NodeJS.ProcessEnv
  reader: ReportReader
  /** For the readers of `go test`, whose output gotestsum may pass on. It counts only if gotestsum did not run. */
  printed: TestTally
  /** Must be called, once the readers have ended. */
  collect(): Promise<void>
}

/** Undefined if gotestsum is not likely to be behind the command. */
export async function watchGotestsum(
  command: string,
  cwd: string,
  env: NodeJS.ProcessEnv,
  tally: TestTally,
): Promise<Gotestsum | undefined> {
  if (![command, scriptOf(cwd, "test"), makefileOf(cwd)].join("\n").includes("gotestsum")) return undefined
  const dir = await realpath(await mkdtemp(join(tmpdir(), "untilmet-gotestsum-")))
  const [printed, totals] = [new TestTally(tally.source), new TestTally(tally.source)]
  let runs = 0
  return {
    env: { GOTESTSUM_JSONFILE: env.GOTESTSUM_JSONFILE ?? join(dir, "events") },
    reader: summaryReader(totals, () => runs++),
    printed,
    async collect() {
      // Each run of gotestsum starts the file anew.
      const file = runs === 1 ? await open(join(dir, "events")).catch(() => undefined) : undefined
      const reader = goJsonReader(tally, cwd)
      for await (const line of file?.readLines() ?? []) reader.read(line)
      reader.end()
      if (file) tally.count()
      else tally.take(runs > 0 ? totals : printed)
      await rm(dir, { recursive: true, force: true })
    },
  }
}

/** The closing summary, for when the events went elsewhere. */
function summaryReader(tally: TestTally, onRun: () => void): ReportReader {
  let latest: Excerpt | undefined
  return {
    firstLine: /^(=== FAIL: |DONE \d)/m,
    read(line) {
      const [, name] = /^=== FAIL: (.*?) +\([\d.]+s\)$/.exec(line) ?? []
      const [, reruns, ran, skipped = 0, failed = 0] = DONE.exec(line) ?? []
      if (name || ran) latest = name ? tally.failed(name, new Excerpt()) : undefined
      else latest?.add(line)
      if (!ran || reruns) return false
      const passed = Math.max(0, Number(ran) - Number(skipped) - Number(failed))
      tally.count({ passed, skipped: Number(skipped), failed: Number(failed) })
      onRun()
      return false
    },
    end() {},
  }
}
