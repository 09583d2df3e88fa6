import { ctestReader, googleTestReader } from "../ecosystems/c/report.js"
import { goFlag } from "../ecosystems/go/flags.js"
import { goJsonReader, goReader } from "../ecosystems/go/report.js"
import { specReader, tapReader } from "../ecosystems/javascript/reports/node.js"
import { openProbe, wantsProbe } from "../ecosystems/javascript/reports/probe.js"
import { type RunTotals, totalsReader } from "../ecosystems/javascript/reports/totals.js"
import { mayWriteJUnitFiles, type RunScript, watchJUnitFiles } from "../ecosystems/jvm/report.js"
import { pytestListing, pytestReader, unittestReader } from "../ecosystems/python/report.js"
import { cargoReader } from "../ecosystems/rust/report.js"
import { type ReportReader, TestTally } from "../ecosystems/tally.js"
import { runProcess } from "../process/run.js"
import { scriptOf } from "../workspace/project.js"
import { realPath } from "../workspace/repository.js"
import type { CheckRunContext, TestReport } from "./outcome.js"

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
export async function watchTests(command: string, context: CheckRunContext): Promise<TestWatch> {
  const { cwd, env } = context
  const realCwd = realPath(cwd)
  const tally = new TestTally([realCwd, cwd].filter((root) => root.length > 1))
  const listing = listingVariables(command, cwd, env)
  const readFiles = mayWriteJUnitFiles(command, cwd) ? await watchJUnitFiles(scriptRunner(context), tally) : undefined
  const probe = wantsProbe(command, cwd) ? await openProbe() : undefined
  const probed: RunTotals[] = []
  const filtered = /--test-(name-pattern|skip-pattern|only)/.test(command + scriptOf(cwd, "test"))
  const readers = [
    tapReader(tally, { cwd, filtered }),
    specReader(tally, { cwd, filtered }),
    pytestReader(tally),
    unittestReader(tally),
    goReader(tally, cwd, /\bgo test\b/.test(command) && ("GOFLAGS" in listing || / -v\b/.test(command))),
    goJsonReader(tally, cwd),
    cargoReader(tally),
    ctestReader(tally),
    googleTestReader(tally),
    totalsReader(tally, probed),
  ]
  const active = new Set<ReportReader>()
  const hides = "PYTEST_ADDOPTS" in listing && !/ -(v|r[Ap])/.test(command)
  let exclusive: ReportReader | undefined
  const isShown = (line: string) => {
    if (!line || line.length > MAX_LINE_CHARS) return true
    let listed = false
    for (const reader of exclusive ? [exclusive] : active) {
      listed = reader.read(line) || listed
      if (reader.isExclusive) exclusive = reader.isExclusive() ? reader : undefined
    }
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
      await readFiles?.()
      return tally.report()
    },
  }
}

/**
 * Variables that make pytest and `go test` list the tests that pass. The environment reaches a runner behind `npm test`
 * or `make check`, and the command itself stays verbatim.
 */
function listingVariables(command: string, cwd: string, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  // A command that pipes or captures the output, as `pytest | grep PASSED` does, would be misled by added lines.
  if (/(?<!\|)\|(?!\|)|>(?!&)|\$\(|`/.test(command)) return {}
  return { ...pytestListing(env), ...goFlag("-test.v", command, cwd, env) }
}

function scriptRunner({ spawn, cwd, env, signal }: CheckRunContext): RunScript {
  return async (source, input) => {
    let output = ""
    const launch = { file: process.execPath, args: ["-e", source], cwd, env: { ...env, NODE_OPTIONS: "" } }
    const onOutput = (text: string, stream: string) => {
      if (stream === "stdout") output += text
    }
    const { code } = await runProcess(spawn, launch, { input, signal, onOutput })
    return code === 0 ? output.split("\n").filter(Boolean) : undefined
  }
}
