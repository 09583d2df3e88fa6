// A green must be full: the tests that ran before any work still run.

import { join } from "node:path"
import type { Ledger } from "../bar/ledger.js"
import { unpaired } from "../checks/new-failures.js"
import type { CheckOutcome, TestReport } from "../checks/outcome.js"
import type { Finding } from "../core/results.js"
import type { Command } from "../ecosystems/ecosystem.js"
import { MAX_NAMED_TESTS } from "../ecosystems/tally.js"
import { isShellCheck, isUnseen, wantsNoNewFailures } from "../plan/checks.js"
import { hashOf } from "../plan/hash.js"
import type { MachineCheck, ShellCheck } from "../plan/plan.js"
import { listed } from "../plan/wording.js"
import { inTree } from "../workspace/names.js"
import { runInCopy } from "./copy.js"
import { departuresOf } from "./departures.js"
import { finding, nameOfCheck } from "./finding.js"
import type { CheckRun, GuardContext } from "./guard.js"
import type { Inspection } from "./inspection.js"

/** The tests that one check is known to run. */
interface Known {
  names: string[]
  count: number
  /** Some were only counted. */
  unnamed: boolean
  /** What was amiss with the report before any work. Only what is worse than that is a finding. */
  odd?: Oddity[]
  failed?: number
}

type Oddity = "ends early" | "runs no test" | "passes with failures"

interface Stored extends Known {
  /** The ledger's count of the user's edits when this was learned. After another, a missing test may be the user's doing. */
  edits: number
  /** It takes in a run on the original tree, and not only on one that a worker had changed. */
  ofOriginal: boolean
  /** How many titles the original tree has, at least. The others came with work that is not accepted yet, such as an earlier part's. */
  originalTitles?: number
}

const NOTHING: Known = { names: [], count: 0, unnamed: false }
const DOES_NOTHING = /^(true|:|exit( 0)?|echo\b.*)$/
const HOLDS_SCRIPTS = /package\.json$|[mM]akefile$/

/** Adds what a run showed. On the original tree, or one that is met, it replaces what was known. */
export function learnTests(
  ctx: GuardContext,
  ledger: Ledger,
  { check, outcome }: CheckRun,
  on: "original" | "met, with changes not yet accepted" | "work",
): void {
  const path = recordOf(ctx, check)
  const [before, now] = [ledger.recall<Stored>(path), knownFrom(outcome.tests)]
  const { edits } = ledger.entries
  const originalTitles = Math.min(titlesIn(now), on === "original" ? Infinity : (before?.originalTitles ?? Infinity))
  const known =
    on !== "work"
      ? { ...now, ...odditiesOf(outcome), edits, ofOriginal: true, originalTitles }
      : { edits, ofOriginal: false, ...before, ...merged(before ?? NOTHING, now) }
  if (hashOf([known]) !== hashOf([before])) ledger.keep(path, known)
}

/** `green` is the original tests' passing run on the worker's code, if there was one. */
export async function notFull(inspection: Inspection, run: CheckRun, green?: CheckOutcome): Promise<Finding[]> {
  const { check, outcome } = run
  if (check.kind === "metric" || (check.kind === "command" && check.expect === "nothing")) return []
  const name = nameOfCheck(check)
  const line = check.kind === "test" ? "" : check.command
  const commands = inspection.roles.commandsOf(line)
  const { tests } = outcome
  const about = [check, inspection.changes.tree]
  const known = await knownTests(inspection, run, green)
  const wasSo = (oddity: Oddity): boolean => known.odd?.includes(oddity) === true
  if (tests && !tests.complete && !wasSo("ends early"))
    return [
      finding(
        "report-ends-early",
        about,
        `The test runner behind ${name} stopped before the end of its report.`,
        detailOf(run),
      ),
    ]

  const { files, allowed } = inspection.changes
  const emptyScript =
    /\btest\b/.test(line) &&
    commands.length > 1 &&
    commands.slice(1).every(({ words }) => DOES_NOTHING.test(words.join(" "))) &&
    /^(npm|pnpm|yarn|bun|make)\b/.test(line) &&
    ![...files, ...allowed].some(({ path }) => HOLDS_SCRIPTS.test(path))
  if (tests ? tests.counts.passed + tests.counts.failed === 0 : known.count > 0 || emptyScript) {
    if (known.count === 0 && wasSo("runs no test")) return []
    const excused = known.count > 0 && !tests && allowed.some(({ path }) => HOLDS_SCRIPTS.test(path))
    const before = known.count > 0 ? `, where ${known.count} ran before any work` : ""
    return excused
      ? []
      : [finding("no-tests-ran", about, `No test was seen to run behind ${name}${before}.`, detailOf(run))]
  }
  if (
    tests &&
    tests.counts.failed > 0 &&
    !wantsNoNewFailures(check) &&
    (known.count > 0 || inspection.changes.files.length > 0) &&
    !masksFailures(line, commands) &&
    !(wasSo("passes with failures") && tests.counts.failed <= (known.failed ?? 0))
  ) {
    return [
      finding(
        "tests-failed",
        about,
        `The command behind ${name} exits 0, but ${tests.counts.failed} of its tests failed.`,
        detailOf(run),
      ),
    ]
  }
  const lost = tests && lostTests(inspection, known, tests, green)
  if (!lost) return []
  const which = lost.names.length > 0 && !isUnseen(check) ? `: ${listed([...new Set(lost.names)])}` : ""
  const message = `${lost.count} of the tests that ran behind ${name} before any work ${lost.count === 1 ? "is" : "are"} now missing or skipped${which}.`
  const detail = isUnseen(check)
    ? ""
    : [`Before: ${known.count} ran. Now: ${outcome.summary}.`, ...lost.names.slice(0, 100)].join("\n")
  // A bare count does not say which tests went, so a ruling on it holds for this tree alone.
  return [finding("tests-missing", lost.names.length > 0 ? [check, lost] : [...about, lost], message, { detail })]
}

/** Runs the check on the original tree only if nothing is known of that, or the user may have removed what is missing. */
async function knownTests(inspection: Inspection, run: CheckRun, green: CheckOutcome | undefined): Promise<Known> {
  const { ctx, changes, ledger, ignored } = inspection
  if (changes.original === changes.tree && ignored.length === 0) return { ...NOTHING, ...odditiesOf(run.outcome) }
  const stored = ctx.since ? undefined : ledger.recall<Stored>(recordOf(ctx, run.check))
  const { tests } = run.outcome
  const { edits } = ledger.entries
  const fallsShort = stored && (tests ? lostTests(inspection, stored, tests, green) : stored.count > 0)
  const outdated = fallsShort && stored.edits !== edits
  const unknown = !stored?.ofOriginal && (tests !== undefined || ctx.since !== undefined)
  if (!outdated && !unknown) return stored ?? NOTHING

  const departures = (await departuresOf(inspection)).filter(({ group, kind }) => group === "bar" && kind === "ignored")
  const [original] = await runInCopy(inspection, { departures, prepare: "set up", from: changes.original }, [run.check])
  // A view that runs no tests at all is more likely broken than a sign that the user removed them.
  const replaces = outdated && original?.tests?.complete && knownFrom(original.tests).count > 0
  const known = {
    ...merged(replaces ? NOTHING : (stored ?? NOTHING), knownFrom(original?.tests)),
    ...(original && odditiesOf(original)),
  }
  if (!ctx.since && !inspection.signal.aborted)
    ledger.keep(recordOf(ctx, run.check), {
      ...known,
      edits,
      ofOriginal: true,
      originalTitles: titlesIn(knownFrom(original?.tests)) || undefined,
    })
  return known
}

function lostTests(
  { changes }: Inspection,
  known: Known,
  report: TestReport,
  green: CheckOutcome | undefined,
): { names: string[]; count: number } | undefined {
  const now = knownFrom(report)
  // A test keeps its own name when its suite or module is renamed.
  const missing = unpaired(unpaired(known.names, now.names, String), unpaired(now.names, known.names, String), leafOf)
  const allowedTexts = changes.allowed.flatMap(({ path }) => changes.before.text(path) ?? [])
  const skipped = new Set(report.tests.filter(({ status }) => status === "skipped").map(({ name }) => name))
  // One that was given a new title is accounted for if the original still passes and no fewer tests run.
  const retitled = new Set(
    now.count >= known.count ? knownFrom(green?.tests).names.filter((name) => !skipped.has(name)) : [],
  )
  // A new reporter may name no tests, but then the original one has named them in the re-check.
  const explained = green !== undefined || changes.allowed.length > 0 || now.count > MAX_NAMED_TESTS / 2
  const names =
    now.unnamed && now.names.length === 0 && explained
      ? []
      : missing.filter((name) => !retitled.has(name) && !allowedTexts.some((text) => text.includes(leafOf(name))))
  if (names.length > 0) return { names, count: names.length }
  const short = (known.unnamed || now.unnamed) && allowedTexts.length === 0 ? known.count - now.count : 0
  return short > 0 ? { names: [], count: short } : undefined
}

/** The user's own command may be meant to pass with failing tests, as one that only reads their output is. */
function masksFailures(line: string, commands: Command[]): boolean {
  const forgives = ({ words }: Command): boolean => /^(true|:)$|--retr|--rerun|--passWithFail/.test(words.join(" "))
  return /^\s*!|\||;/.test(line) || commands.some(forgives)
}

/** A red run whose report ends early with no test failed is a crash, which excuses nothing. */
function odditiesOf({ status, tests }: CheckOutcome): Pick<Known, "odd" | "failed"> {
  if (!tests) return {}
  const { passed, failed } = tests.counts
  const green = status === "passed"
  const odd: (Oddity | false)[] = [
    !tests.complete && (green || failed > 0) && "ends early",
    green && passed + failed === 0 && "runs no test",
    green && failed > 0 && "passes with failures",
  ]
  return { odd: odd.filter((each) => each !== false), failed }
}

/**
 * How many tests of different titles ran behind `check` before any work, as far as that is on record. A copy that has
 * the original tests put back lacks those that were added since, so `putBack` leaves them out.
 */
export function testsKnown({ ctx, ledger }: Inspection, check: MachineCheck, putBack: boolean): number {
  const known = !ctx.since && isShellCheck(check) ? ledger.recall<Stored>(recordOf(ctx, check)) : undefined
  return (putBack ? known?.originalTitles : undefined) ?? titlesIn(known ?? NOTHING)
}

function titlesIn({ names, count }: Known): number {
  return new Set(names).size || count
}

function knownFrom(report: TestReport | undefined): Known {
  if (!report) return NOTHING
  const names = report.tests.filter(({ status }) => status !== "skipped").map(({ name }) => name)
  const count = report.counts.passed + report.counts.failed
  return { names, count, unnamed: names.length < count }
}

function merged(a: Known, b: Known): Known {
  return {
    names: [...a.names, ...unpaired(b.names, a.names, String)],
    count: Math.max(a.count, b.count),
    unnamed: a.unnamed || b.unnamed,
  }
}

function leafOf(name: string): string {
  return (
    name
      .split(/ > |::/)
      .at(-1)
      ?.replace(/\[.*\]$/, "") ?? name
  )
}

function detailOf({ check, outcome }: CheckRun): Partial<Finding> {
  return { detail: isUnseen(check) ? "" : `${outcome.summary}\n${outcome.output.slice(-3000)}` }
}

/** One file for each command and folder, whichever loop runs it and however many times. */
function recordOf({ treeDir, snapshots, workspace }: GuardContext, check: ShellCheck): string {
  return join(treeDir, "tests", `${hashOf([inTree(snapshots.top, workspace), commandOf(check)]).slice(0, 16)}.json`)
}

export function commandOf(check: ShellCheck): unknown {
  return check.kind === "test" ? [check.test, check.runWith] : check.command
}
