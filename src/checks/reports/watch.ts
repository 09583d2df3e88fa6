import { realpath } from "node:fs/promises"
import type { TestReport } from "../outcome.js"
import { scriptOf } from "../project.js"
import { cargoReader } from "./cargo.js"
import { goJsonReader, goReader } from "./go.js"
import { specReader, tapReader } from "./node.js"
import { openProbe } from "./probe.js"
import { pytestReader, unittestReader } from "./python.js"
import { listingVariables, wantsProbe } from "./requests.js"
import { type ReportReader, TestTally } from "./tally.js"
import { type RunTotals, totalsReader } from "./totals.js"

/** No runner's line is longer, and the patterns stay cheap. */
const MAX_LINE_CHARS = 2000

export interface TestWatch {
  /** The environment to run the command in. */
  env: NodeJS.ProcessEnv
  /** Takes whole lines, and gives them back less the lists of passing tests that were printed only for our sake. */
  read(block: string): string
  /** Must be called, once the command has ended. Undefined if no runner was seen. */
  finish(): Promise<TestReport | undefined>
}

/** Learns which tests a command runs, whatever runners it starts and however indirectly. */
export async function watchTests(command: string, cwd: string, env: NodeJS.ProcessEnv): Promise<TestWatch> {
  const realCwd = await realpath(cwd)
  const tally = new TestTally([realCwd, cwd].filter((root) => root.length > 1))
  const listing = listingVariables(command, cwd, env)
  const probe = wantsProbe(command, cwd) ? await openProbe() : undefined
  const probed: RunTotals[] = []
  const filtered = /--test-(name-pattern|skip-pattern|only)/.test(command + scriptOf(cwd, "test"))
  const readers = [
    tapReader(tally, { cwd, filtered }),
    specReader(tally, { cwd, filtered }),
    pytestReader(tally),
    unittestReader(tally),
    goReader(tally, /\bgo test\b/.test(command) && ("GOFLAGS" in listing || / -v\b/.test(command))),
    goJsonReader(tally),
    cargoReader(tally),
    totalsReader(tally, probed),
  ]
  const active = new Set<ReportReader>()
  const hides = "PYTEST_ADDOPTS" in listing && !/ -(v|r[Ap])/.test(command)
  const isShown = (line: string) => {
    let listed = false
    if (line && line.length <= MAX_LINE_CHARS) for (const reader of active) listed = reader.read(line) || listed
    return !(listed && hides)
  }
  return {
    env: { ...env, ...listing, ...(probe && { NODE_OPTIONS: `${env.NODE_OPTIONS ?? ""} ${probe.option}`.trim() }) },
    read(block) {
      for (const reader of readers) if (!active.has(reader) && reader.firstLine.test(block)) active.add(reader)
      return active.size > 0 ? block.split("\n").filter(isShown).join("\n") : block
    },
    async finish() {
      probed.push(...((await probe?.collect(tally, realCwd)) ?? []))
      for (const reader of active) reader.end()
      return tally.report()
    },
  }
}
