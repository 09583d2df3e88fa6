import { join } from "node:path"
import { gccReader } from "../ecosystems/c/diagnostics.js"
import { ctestReader, googleTestReader } from "../ecosystems/c/report.js"
import { DiagnosticTally } from "../ecosystems/diagnostics.js"
import { type EarlyStop, earlyStopReader } from "../ecosystems/early-stop.js"
import { goDiagnosticsReader } from "../ecosystems/go/diagnostics.js"
import { goFlag } from "../ecosystems/go/flags.js"
import { watchGotestsum } from "../ecosystems/go/gotestsum.js"
import { goJsonReader, goReader } from "../ecosystems/go/report.js"
import { biomeReader, eslintReader, tscReader } from "../ecosystems/javascript/reports/diagnostics.js"
import { specReader, tapReader } from "../ecosystems/javascript/reports/node.js"
import { openProbe, wantsProbe } from "../ecosystems/javascript/reports/probe.js"
import { type TaskOutput, taskSplitter, uncachedTasks } from "../ecosystems/javascript/reports/tasks.js"
import { type RunTotals, totalsReader } from "../ecosystems/javascript/reports/totals.js"
import { javacReader } from "../ecosystems/jvm/diagnostics.js"
import { mayWriteJUnitFiles, watchJUnitFiles } from "../ecosystems/jvm/report.js"
import { mypyReader, pythonLintReader, ruffReader } from "../ecosystems/python/diagnostics.js"
import { pytestListing, pytestReader, unittestReader } from "../ecosystems/python/report.js"
import type { RunScript } from "../ecosystems/report-files.js"
import { rustcReader } from "../ecosystems/rust/diagnostics.js"
import { nextestReader } from "../ecosystems/rust/nextest.js"
import { cargoReader } from "../ecosystems/rust/report.js"
import { MAX_EXPLAINED, type OutputSource, type ReportReader, type TestReport, TestTally } from "../ecosystems/tally.js"
import { runProcess } from "../process/run.js"
import { scriptOf } from "../workspace/project.js"
import { realPath } from "../workspace/repository.js"
import { watchDeclaredReports } from "./declared-reports.js"
import type { Observed } from "./observed.js"
import type { CheckRunContext } from "./outcome.js"
import { uncheckedBy } from "./steps.js"

/** No runner's line is longer, and the patterns stay cheap. A compiler's may be, and is read as far as this. */
const MAX_LINE_CHARS = 2000
const DIAGNOSTIC_READERS = [
  ...[tscReader, eslintReader, biomeReader, mypyReader, ruffReader, pythonLintReader],
  ...[goDiagnosticsReader, rustcReader, javacReader, gccReader],
]

export interface ReportWatch {
  /** The environment to run the command in. */
  env: NodeJS.ProcessEnv
  /** Takes whole lines, and gives them back less the lists of passing tests that were printed only for our sake. */
  read(block: string): string
  /** Must be called, once the command has ended. */
  finish(code: number | null): Promise<Omit<Observed, "code" | "ending">>
}

/**
 * Learns which tests a command runs and which diagnostics it gives, whatever tools it starts and however indirectly.
 * @param listsTests Whether runners may be asked for more than they print anyway.
 */
export async function watchReports(
  command: string,
  context: CheckRunContext,
  listsTests: boolean,
): Promise<ReportWatch> {
  const { cwd, env, results } = context
  const realCwd = realPath(cwd)
  const roots = [realCwd, cwd].filter((root) => root.length > 1)
  const source: OutputSource = {
    clean: (text) => context.redact(roots.reduce((all, root) => all.replaceAll(root, "."), text)),
  }
  const [tally, printed] = [new TestTally(source), new DiagnosticTally(source)]
  const listing = listsTests ? listingVariables(command, cwd, env) : {}
  const readFiles =
    listsTests && mayWriteJUnitFiles(command, cwd) && (await watchJUnitFiles(scriptRunner(context), tally))
  const readDeclared =
    results && (await watchDeclaredReports(results.globs, scriptRunner({ ...context, cwd: results.cwd }), source.clean))
  const probe = listsTests && wantsProbe(command, cwd) ? await openProbe() : undefined
  const gotestsum = listsTests ? await watchGotestsum(command, cwd, env, tally) : undefined
  const probed: RunTotals[] = []
  let stop: EarlyStop | undefined
  const shared = [
    totalsReader(tally, probed),
    earlyStopReader((found) => (stop = found)),
    ...(gotestsum ? [gotestsum.reader] : []),
  ]
  const filtered = /--test-(name-pattern|skip-pattern|only)/.test(command + scriptOf(cwd, "test"))
  const isVerbose = /\bgo test\b/.test(command) && ("GOFLAGS" in listing || / -v\b/.test(command))
  const runnersIn = (cwd: string): ReportReader[] => [
    tapReader(tally, { cwd, filtered }),
    specReader(tally, { cwd, filtered }),
    pytestReader(tally),
    unittestReader(tally),
    goReader(gotestsum?.printed ?? tally, cwd, isVerbose),
    goJsonReader(gotestsum?.printed ?? tally, cwd),
    nextestReader(tally),
    cargoReader(tally),
    ctestReader(tally),
    googleTestReader(tally),
  ]
  const hides = "PYTEST_ADDOPTS" in listing && !/ -(v|r[Ap])/.test(command)
  const split = taskSplitter()
  const streams = new Map<TaskOutput["task"], Readers>()
  const readersOf = (task: TaskOutput["task"]): Readers => {
    ;[source.scope, source.folder] = [task?.prefix, task?.folder]
    const readers =
      streams.get(task) ??
      new Readers(
        [...runnersIn(join(cwd, task?.folder ?? "")), ...shared],
        DIAGNOSTIC_READERS.map((open) => open(printed)),
      )
    streams.set(task, readers)
    return readers
  }
  return {
    env: {
      ...{ ...env, ...listing, ...gotestsum?.env, ...(listsTests && uncachedTasks(cwd)) },
      ...(probe && { NODE_OPTIONS: `${env.NODE_OPTIONS ?? ""} ${probe.option}`.trim() }),
    },
    read(block) {
      const shown = split(block).map(({ task, block }) => {
        const kept = readersOf(task).read(block, hides)
        return task ? kept.replace(/[^\n]*\n/g, (line) => `${task.prefix}: ${line}`) : kept
      })
      return shown.join("")
    },
    async finish(code) {
      for (const task of streams.keys()) readersOf(task).end(shared)
      readersOf(undefined)
      probed.push(...((await probe?.collect(tally, realCwd)) ?? []))
      for (const reader of shared) reader.end()
      await gotestsum?.collect()
      if (readFiles) await readFiles()
      const declared = await readDeclared?.()
      const tests = listsTests ? preferring(declared?.tests, tally.report()) : undefined
      printed.warningsFail ||= !listsTests
      // What tests print is no diagnostic, and a build that is up to date does not repeat its warnings.
      const own = !tests ? printed.report() : code === 0 ? undefined : printed.report(["error"])
      declared?.sarif?.include(own?.listed ?? [])
      const diagnostics = declared?.sarif ? declared.sarif.report() : own
      if (diagnostics && stop?.at) diagnostics.counts.from += ` in ${source.clean(stop.at)}`
      const goesOn = stop?.flag ?? tally.withoutBail
      const unchecked = goesOn
        ? `it stops at a failure, and leaves the rest unchecked: run it as \`${goesOn}\``
        : code !== 0 && uncheckedBy(command, cwd, { tests, diagnostics })
      return {
        ...{ ...(tests && { tests }), ...(diagnostics && { diagnostics }) },
        ...{ ...(unchecked && { unchecked: source.clean(unchecked) }), ...(declared && { reports: declared.reports }) },
      }
    },
  }
}

/** The readers of one task's output. Each sleeps until a line of its tool has come. */
class Readers {
  private readonly awake = new Set<ReportReader>()
  private exclusive?: ReportReader

  constructor(
    private readonly runners: ReportReader[],
    private readonly compilers: ReportReader[],
  ) {}

  read(block: string, hidesListed: boolean): string {
    for (const reader of [...this.runners, ...this.compilers])
      if (!this.awake.has(reader) && reader.firstLine.test(block)) this.awake.add(reader)
    if (this.awake.size === 0) return block
    return block
      .split("\n")
      .filter((line) => !(this.isListed(line) && hidesListed))
      .join("\n")
  }

  end(except: ReportReader[]): void {
    for (const reader of this.awake) if (!except.includes(reader)) reader.end()
  }

  private isListed(line: string): boolean {
    if (!line) return false
    let listed = false
    for (const reader of this.exclusive ? [this.exclusive] : this.awake) {
      if (line.length > MAX_LINE_CHARS && !this.compilers.includes(reader)) continue
      listed = reader.read(line.slice(0, MAX_LINE_CHARS)) || listed
      if (reader.isExclusive?.()) this.exclusive = reader
      else if (this.exclusive === reader) this.exclusive = undefined
    }
    return listed
  }
}

/** The files name the same tests as the output. Failures beyond theirs come from a runner that wrote no file. */
function preferring(files: TestReport | undefined, printed: TestReport | undefined): TestReport | undefined {
  if (!files || !printed) return files ?? printed
  if (printed.counts.failed <= files.counts.failed) return files
  const { failures = [] } = files
  const titles = failures.map(({ name }) => name).join("\n")
  const others = (printed.failures ?? [])
    .slice(0, MAX_EXPLAINED)
    .filter(({ name }) => !titles.includes(name.split(/ > |::/).at(-1) ?? name))
  return { ...files, counts: { ...files.counts, failed: printed.counts.failed }, failures: [...failures, ...others] }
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
