// What an agent is shown of a check's run. A runner's output is mostly about the tests that pass, and cutting it to
// length loses failures from its middle.
import type { CheckFailure } from "../ecosystems/tally.js"
import { bound } from "../process/output.js"
import type { CheckOutcome } from "./outcome.js"

const EXPLAINED_CHARS = 16_000
const NAMED_CHARS = 6000
const UNREAD_CHARS = 8000
const PASSED_CHARS = 1000

/** As Node, TAP, Vitest, Jest, Mocha, pytest, unittest, Go, Cargo, GoogleTest and CTest list a test that passed. */
const PASSING =
  /^\s*(?:[✓✔√] |ok \d+ |# Subtest: |PASS |--- PASS: |=== (?:RUN|PAUSE|CONT) |\[ +(?:OK|RUN) +\]|PASSED )|(?: \.\.\. ok| PASSED(?: +\[ *\d+%\])?| Passed +[\d.]+ sec)$/
/** What Node's TAP says under a test that passed. */
const TAP_TIMING = /^ *ok \d+ .*\n *---\n(?: *(?:duration_ms|type): .*\n)+ *\.\.\.\n/gm

/** Undefined where the output serves as it is. */
export function digestOf({ status, output, tests, failures = [], serviceLogs = "" }: CheckOutcome): string | undefined {
  if (status === "passed") return tests && output.length > PASSED_CHARS ? endOf(withoutPassing(output)) : undefined
  if (failures.length === 0) return tests ? withoutPassing(output) : undefined
  // A run that ends early, or a failure with no message, has a cause that only the output can show.
  const isWhole = tests?.complete !== false && failures.every(({ message }) => message)
  const rest = isWhole
    ? serviceLogs
    : `\n\nIts output, less the tests that passed:\n${bound(withoutPassing(output), UNREAD_CHARS)}`
  return listOf(failures) + rest
}

export function inFull({ name, place, message }: CheckFailure): string {
  return `${name}${place ? ` at ${place}` : ""}${message && `\n${message.replace(/^/gm, "  ")}`}`
}

/** A message that many failures share is given once. Past the room for messages, the rest are only named. */
function listOf(failures: CheckFailure[]): string {
  const byMessage = new Map<string, string[]>()
  const named: string[] = []
  let chars = 0
  for (const failure of failures) {
    const { message } = failure
    const heading = inFull({ ...failure, message: "" })
    chars += heading.length + (byMessage.has(message) || chars > EXPLAINED_CHARS ? 0 : message.length)
    if (chars > EXPLAINED_CHARS + NAMED_CHARS) break
    if (byMessage.has(message)) byMessage.get(message)?.push(heading)
    else if (chars > EXPLAINED_CHARS) named.push(heading)
    else byMessage.set(message, [heading])
  }
  const left = failures.length - named.length - [...byMessage.values()].flat().length
  return [
    ...[...byMessage].map(([message, headings]) => inFull({ name: headings.join("\n"), message })),
    ...(named.length > 0 ? ["These failed too:", ...named] : []),
    ...(left > 0 ? [`And ${left} or more others. Run the check to see them.`] : []),
  ].join("\n")
}

function withoutPassing(output: string): string {
  return output
    .replace(TAP_TIMING, "")
    .split("\n")
    .filter((line) => !PASSING.test(line))
    .join("\n")
}

function endOf(text: string): string {
  return text.length > PASSED_CHARS ? `[…]\n${text.slice(-PASSED_CHARS).replace(/^.*\n/, "")}` : text
}
