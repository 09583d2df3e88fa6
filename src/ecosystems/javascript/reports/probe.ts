import { existsSync } from "node:fs"
import { mkdtemp, open, realpath, rm, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join, relative, sep } from "node:path"
import type { TestCounts } from "../../../core/results.js"
import { printable } from "../../../process/output.js"
import { parseObject } from "../../../state/files.js"
import { ancestors, makefileOf, textOf } from "../../../workspace/project.js"
import { Excerpt } from "../../excerpt.js"
import type { TestResult, TestTally } from "../../tally.js"
import { PROBE_SOURCE } from "./probe-source.js"
import type { ProbedRunner, RunTotals } from "./totals.js"

const PROBED = /vitest|jest|mocha|react-scripts|"workspaces"|--prefix|\bcd /

type ProbeRecord =
  | { started: ProbedRunner }
  | { tests: (TestResult & { said?: string })[] }
  | { broken: { name: string; file?: string; said: string } }
  | { ended: ProbedRunner; counts: TestCounts; complete: boolean; withoutBail?: string }

export interface Probe {
  /** To be added to NODE_OPTIONS. */
  option: string
  /** Tallies what it saw, with files relative to `cwd`, and removes its own files. */
  collect(tally: TestTally, cwd: string): Promise<RunTotals[]>
}

/** Whether Vitest, Jest or Mocha could be behind the command. Other projects' Node programs are left alone. */
export function wantsProbe(command: string, cwd: string): boolean {
  const markers = ["pnpm-workspace.yaml", ...["vitest", "jest", "mocha"].map((name) => join("node_modules", name))]
  return (
    PROBED.test(command + textOf(join(cwd, "package.json")) + makefileOf(cwd)) ||
    ancestors(cwd).some((dir) => markers.some((marker) => existsSync(join(dir, marker))))
  )
}

export async function openProbe(): Promise<Probe> {
  const dir = await realpath(await mkdtemp(join(tmpdir(), "untilmet-probe-")))
  await writeFile(join(dir, "probe.cjs"), PROBE_SOURCE)
  return {
    option: `--require ${JSON.stringify(join(dir, "probe.cjs"))}`,
    collect: (tally, cwd) =>
      readResults(join(dir, "results"), tally, cwd).finally(() => rm(dir, { recursive: true, force: true })),
  }
}

async function readResults(path: string, tally: TestTally, cwd: string): Promise<RunTotals[]> {
  const runs: RunTotals[] = []
  const local = (path?: string) => path && relative(cwd, path).replaceAll(sep, "/")
  let started = 0
  const file = await open(path).catch(() => undefined)
  for await (const line of file?.readLines() ?? []) {
    // A runner that is killed may leave half a line.
    const record = parseObject<ProbeRecord>(line)
    if (!record) tally.endedEarly()
    else if ("started" in record) started++
    else if ("tests" in record) {
      for (const { said, ...test } of record.tests) {
        tally.name({ ...test, file: local(test.file) })
        if (said !== undefined) tally.explain(test.name, new Excerpt(printable(said)))
      }
    } else if ("broken" in record) {
      const { name, file, said } = record.broken
      tally.broke([local(file), name].filter(Boolean).join(" > "), new Excerpt(printable(said)))
    } else {
      runs.push({ runner: record.ended, counts: record.counts })
      tally.count(record.counts)
      tally.withoutBail ??= record.withoutBail
      if (!record.complete) tally.endedEarly()
    }
  }
  if (started > runs.length) tally.endedEarly()
  return runs
}
