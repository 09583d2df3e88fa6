// The effects of `tests written first by`.
import { openRoles } from "../../bar/roles.js"
import type { CheckOutcome } from "../../checks/outcome.js"
import type { Exit } from "../../core/results.js"
import { listed } from "../../plan/wording.js"
import { bound } from "../../process/output.js"
import { treeDir } from "../../state/paths.js"
import { attemptOf, type RunContext, stateOf } from "../context.js"
import { putInTree, runTestChecks, testChecks, withFiles } from "./files.js"
import { writeFirstTests } from "./write.js"

/** A missing export is a SyntaxError too, and is just what a test of new code should meet. */
const UNREADABLE =
  /SyntaxError(?!: (The requested module|Named export))|IndentationError|: (expected|missing) '.+' |syntax error/

export async function firstTests(ctx: RunContext, step: "write" | "try" | "deliver"): Promise<Exit | undefined> {
  if (step === "write") return writeFirstTests(ctx)
  const files = stateOf(ctx).firstTests?.files ?? []
  if (step === "deliver") {
    await putInTree(ctx, files)
    ctx.journal.record({ type: "tests-delivered" })
    return undefined
  }
  const { tree } = attemptOf(ctx)
  const before = await runTestChecks(ctx, tree, tree)
  const after = await runTestChecks(ctx, tree, withFiles(ctx.snapshots.store, tree, files))
  if (ctx.signal.aborted) return undefined
  const complaint = await whyRefused(ctx, before, after)
  ctx.journal.record({ type: "tests-tried", complaint })
  const summary = complaint?.split("\n", 1)[0] ?? listed(files.map(({ path }) => path))
  const ms = [...before, ...after].reduce((sum, outcome) => sum + outcome.ms, 0)
  const status = complaint ? "failed" : "passed"
  ctx.reporter.emit({
    type: "check",
    check: "the tests written first fail before any work",
    status,
    summary,
    output: complaint ?? "",
    ms,
  })
  return undefined
}

async function whyRefused(ctx: RunContext, before: CheckOutcome[], after: CheckOutcome[]): Promise<string | undefined> {
  const { snapshots, setup } = ctx
  const where = { snapshots, plan: setup.plan, treeDir: treeDir(snapshots.top, setup.env) }
  const roles = await openRoles(where, attemptOf(ctx).tree)
  // A linter that dislikes the tests is red too, and no work would mend that.
  const runs = testChecks(setup.plan).flatMap((check, n) =>
    "command" in check && roles.onlyReads(check.command) ? [] : [[before[n], after[n]] as [CheckOutcome, CheckOutcome]],
  )
  // Where nothing could run before, as in a project that has yet to be begun, no more can be seen than that it is red.
  const isBlank = runs.every(([was]) => was.status !== "passed" && !was.tests?.counts.passed)
  const red = runs.filter(([was, is]) => turnedRed(was, is) || (isBlank && is.status === "failed"))
  const broken = red.find(
    ([was, is]) => failedIn(is) <= failedIn(was) && UNREADABLE.test(is.output) && !UNREADABLE.test(was.output),
  )
  if (broken) return `They have a syntax error, so no work could make them pass.\n${bound(broken[1].output, 4000)}`
  if (red.length > 0) return undefined
  const results = runs.map(([was, is]) => `Without them: ${was.summary}. With them: ${is.summary}.`)
  return ["No check fails because of them: they pass before any work, or no check runs them.", ...results].join("\n")
}

function turnedRed(was: CheckOutcome, is: CheckOutcome): boolean {
  const count = ({ tests }: CheckOutcome, status: "passed" | "failed"): number => tests?.counts[status] ?? 0
  const isWorse = count(is, "passed") < count(was, "passed") || count(is, "failed") > count(was, "failed")
  return is.status === "failed" && (was.status === "passed" || isWorse)
}

function failedIn({ tests }: CheckOutcome): number {
  return tests?.tests.filter(({ name, status }) => status === "failed" && !/\.[cm]?[jt]sx?$/.test(name)).length ?? 0
}
