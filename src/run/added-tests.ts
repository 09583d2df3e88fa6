// What the worker and the judges are told of the tests that have joined the bar since the loop was written.
import { join, relative } from "node:path"
import { bullets, fenced, joined, section } from "../agents/markdown.js"
import { firstTestsOf } from "../core/first-tests.js"
import { idOf, openObjections } from "../core/objections.js"
import type { Objection } from "../core/state.js"
import { bound } from "../process/output.js"
import { type RunContext, stateOf } from "./context.js"

export function addedTests(ctx: RunContext): string {
  const open = openObjections(stateOf(ctx))
  const how =
    "Each of these is a check until it passes. It runs in a copy of the work, into which its files are written first. The worker may dispute one with `WRONG CHECK: objection N`."
  return joined([firstTestsLine(ctx), section("The judges' tests", open.length > 0 && how, ...open.map(describe))])
}

function firstTestsLine(ctx: RunContext): string | undefined {
  const tests = firstTestsOf(stateOf(ctx))
  if (!tests) return undefined
  if (tests.status !== "delivered")
    return "Another agent has written tests from the goal, which are hidden. They are run once the other checks pass, and must pass too."
  const paths = tests.files.map(({ path }) => relative(ctx.setup.workspace, join(ctx.snapshots.top, path)))
  const sealed = tests.disputed ? "" : " Changes to them are undone."
  return `Another agent has written these tests from the goal, and they must pass.${sealed}\n${bullets(paths)}`
}

function describe(objection: Objection): string {
  return joined([
    `${bullets([idOf(objection)])}\n${fenced(bound(objection.reason, 4000))}`,
    ...Object.entries(objection.test.files ?? {}).map(([path, text]) => `${JSON.stringify(path)}:\n${fenced(text)}`),
  ])
}
