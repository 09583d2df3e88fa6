// `tests written first by`: the steps that come before the worker's first turn.
import type { Effect, Outside } from "./effects.js"
import type { JournalEvent } from "./events.js"
import { budgetExit, interrupt, outOfMoney } from "./limits.js"
import type { FirstTests, Running } from "./state.js"

type FirstTestsEvent = Extract<JournalEvent, { type: `tests-${string}` }>

/** In one run. */
const MAX_TRIES = 3

/** Undefined once the tests are a part of the bar, or if the loop asks for none. */
export function firstTestsDue(state: Running, outside: Outside): Effect | undefined {
  const { firstTests, run } = state
  const { testsFirst } = run.plan.judges
  if (!testsFirst || firstTests?.status === "delivered") return undefined
  if (firstTests?.status === "red") return testsFirst.unseen ? undefined : { do: "first-tests", step: "deliver" }
  if (firstTests?.status === "written") return { do: "first-tests", step: "try" }
  if ((firstTests?.refusals ?? 0) < MAX_TRIES)
    return outOfMoney(state, outside) ? budgetExit(state, outside) : { do: "first-tests", step: "write" }
  const why = firstTests?.complaint?.split("\n", 1)[0]
  const next = "If the goal is already met, or no check runs new test files, change the loop. Another run tries again."
  return interrupt("error", `The tests to be written first were refused ${MAX_TRIES} times. ${why}\n${next}`)
}

/** The checks that ran before the tests were written have only shown that they can run. */
export function withFirstTests(state: Running, event: FirstTestsEvent): Running {
  const attempt = state.attempt && { ...state.attempt, results: undefined }
  return { ...state, attempt, current: false, firstTests: firstTestsAfter(state.firstTests, event) }
}

function firstTestsAfter(before: FirstTests | undefined, event: FirstTestsEvent): FirstTests {
  const known = before ?? { files: [], refusals: 0 }
  if (event.type === "tests-delivered") return { ...known, status: "delivered" }
  const { complaint } = event
  const files = event.type === "tests-written" ? event.files : known.files
  if (complaint) return { files, status: "refused", complaint, refusals: known.refusals + 1 }
  return { files, status: event.type === "tests-written" ? "written" : "red", refusals: known.refusals }
}

/** The tests, once they are a part of the bar. */
export function firstTestsOf({ firstTests, run }: Running): FirstTests | undefined {
  const isBar = firstTests?.status === "red" || firstTests?.status === "delivered"
  return run.plan.judges.testsFirst && isBar ? firstTests : undefined
}

export function awaitsFirstTests(state: Running): boolean {
  return state.run.plan.judges.testsFirst !== undefined && !state.run.checkOnly && !firstTestsOf(state)
}

/** Those that are in the work tree only while it is being verified, and are kept from the worker and the judges. */
export function unseenTestsOf(state: Running): FirstTests | undefined {
  const tests = firstTestsOf(state)
  return tests?.status === "red" ? tests : undefined
}
