// Every word that a user or an agent wrote stands in a code span on one line, where Markdown makes no structure, no
// HTML, no link and no mention of it.

import { isFinalTree } from "../core/composition/state.js"
import { dollars } from "../core/limits.js"
import type { Proof } from "../core/results.js"
import { plural, roundsText } from "../plan/wording.js"
import { printable } from "../process/output.js"
import type { Approval } from "../state/verdict-facts.js"
import type { LoopReceipt, ReceiptCheck, ReceiptVote } from "./evidence.js"
import type { Receipt } from "./receipt.js"

/** GitHub refuses a pull request's body of over 65,536 characters. */
const MAX_CHARS = 60_000
const MAX_ITEMS = 50
const MAX_TEXT = 600
const STATUS = { passed: "✅ passed", failed: "❌ failed", unknown: "❔ could not tell", "not run": "➖ not run" }
const FAILED_BY = {
  assertion: "fails there by assertion",
  "not loading": "fails there only by not loading, so its assertions were not tried on the old code",
  unknown: "fails there, and the runner does not say how",
}

export function receiptMarkdown(receipt: Receipt): string {
  const { valid, title, name, problem, differences, loops } = receipt
  const blocks = [
    `## ${valid ? "✅ Verified" : "❌ Not verified"}: ${span(title ?? name)}`,
    problem,
    list(differences.map(({ path, status }) => `${status}: ${span(path)}`)),
    factsOf(receipt),
    receipt.lost.length > 0 && `### Destroyed by a run\n\n${list(receipt.lost.map((loss) => lossLine(loss, receipt)))}`,
    receipt.approvals.length > 0 &&
      `### Approved by a person\n\n${list(receipt.approvals.map((approval) => approvalLine(approval, receipt)))}`,
    ...loops.flatMap((loop) => blocksOf(loop, receipt)),
  ]
  const text = blocks.filter(Boolean).join("\n\n")
  if (text.length <= MAX_CHARS) return `${text}\n`
  return `${text.slice(0, text.lastIndexOf("\n", MAX_CHARS))}\n\nThe rest is cut. \`loop receipt --json\` has all of it.\n`
}

export function factsOf(receipt: Receipt): string {
  const { tree, commit, otherTrees = [], bar, runsAs, usd, usdUnknown, usdEstimated, loops, version } = receipt
  if (loops.length === 0) return ""
  const workers = loops.flatMap((loop) => loop.workers)
  const sandboxes = workers.map(
    ({ sandbox, unconfinedChecks }) =>
      `${sandbox === "none" ? "none" : span(sandbox)}${unconfinedChecks ? "; the checks ran unconfined" : ""}`,
  )
  const priced = `${dollars(usd ?? 0)}${usdEstimated ? " (an estimate)" : ""}`
  const spend = usd === null ? "unknown" : usdUnknown ? `at least ${priced}; the rest is unknown` : priced
  const distinct = (texts: (string | undefined)[]): string => [...new Set(texts.filter(Boolean))].join(", ")
  const facts = {
    Tree: tree && `${span(tree)}${commit ? `, the files of commit ${span(commit.slice(0, 12))}` : ""}`,
    "Other trees": otherTrees.map((other) => `${span(other.tree)} in ${span(other.path)}`).join(", "),
    Bar: bar && span(bar),
    "Baseline and bar from": distinct(loops.map(({ since }) => since && span(since))),
    "Verdict at": loops
      .flatMap(({ verifiedAt }) => verifiedAt ?? [])
      .sort()
      .at(-1),
    Worker:
      workers.length > 0
        ? `${distinct(workers.map(({ agent, rounds }) => span(agent, 120) + (rounds && loops.length === 1 ? ` (${roundsText(rounds)})` : "")))}, ${plural(
            loops.reduce((sum, { rounds }) => sum + rounds, 0),
            "round",
          )}`
        : "none: the work was done elsewhere",
    Sandbox: distinct(sandboxes),
    "Runs as": runsAs && span(runsAs),
    Spend: spend,
    "Written by": `untilmet ${version}`,
  }
  return list(Object.entries(facts).flatMap(([label, value]) => (value ? [`**${label}:** ${value}`] : [])))
}

function blocksOf(loop: LoopReceipt, receipt: Receipt): string[] {
  const isPart = receipt.loops.length > 1
  const section = (title: string, items: string[]): string =>
    items.length > 0 ? `${isPart ? "####" : "###"} ${title}\n\n${list(items)}` : ""
  return [
    isPart ? `### ${loop.met ? "✅" : "❌"} ${span(loop.name)}` : "",
    `**Goal:** ${span(loop.goal, 2000)}`,
    ...(loop.followUps ?? []).map((text) => `**Follow-up:** ${span(text, 2000)}`),
    section(
      "Still missing",
      loop.missing.map((line) => span(line)),
    ),
    section(
      "The work",
      (loop.changes ?? []).map(({ path, status }) => `${span(path)} (${status})`),
    ),
    section("Checks", loop.checks.map(checkLine)),
    section(
      "New tests that fail without the work",
      loop.checks.flatMap(({ proofs = [] }) => proofs.map(proofLine)),
    ),
    section(
      `Tests written first, by ${loop.testsWrittenFirst?.by ? span(loop.testsWrittenFirst.by, 120) : "another agent"}${loop.testsWrittenFirst?.unseen ? ", and unseen by the worker" : ""}`,
      loop.testsWrittenFirst?.paths.map((path) => span(path)) ?? [],
    ),
    loop.greenBeforeWork ? "⚠️ These checks already passed before any work, so they show nothing of what it did." : "",
    section("Numbers", loop.numbers.map(numberLine)),
    section(
      "Votes",
      loop.votes.map((vote) => `${voteLine(vote)}${earlier(vote.tree, receipt)}${said(vote.vote?.reason ?? "")}`),
    ),
    section("The judges' notes", loop.votes.flatMap(noteLines)),
    section(
      "Findings",
      loop.findings.map(({ message }) => span(message)),
    ),
    section("Rulings", loop.rulings.map(rulingLine)),
    section(
      "Approved by a person",
      loop.approvals.map((approval) => approvalLine(approval, receipt)),
    ),
    section(
      "Clean copy",
      [loop.cleanCopy, loop.roles?.warning].flatMap((line) => (line ? span(line) : [])),
    ),
    section(
      "Ignored files that changed",
      loop.ignoredChanges.map((path) => span(path)),
    ),
  ]
}

function lossLine({ what, how, save, restored }: Receipt["lost"][number], { id }: Receipt): string {
  const remedy = restored ? "since restored" : `${span(`loop restore ${save} --loop ${id}`)} brings it back`
  return `${span(what)} (${how}): ${remedy}`
}

export function checkLine({ check, status, summary, tests, metric }: ReceiptCheck): string {
  const details = [
    tests &&
      `tests: ${tests.passed} passed, ${tests.failed} failed, ${tests.skipped} skipped${tests.deselected ? `, ${tests.deselected} deselected` : ""}`,
    metric &&
      `value ${metric.value}${metric.samples.length > 1 ? `, spread ${metric.spread} over ${metric.samples.length} runs` : ""}`,
    metric?.baseline && `against the baseline's ${metric.baseline.value}`,
    status !== "passed" && summary && span(summary),
  ].filter(Boolean)
  return `${STATUS[status]}: ${check === null ? "an unseen check" : span(check)}${details.length > 0 ? ` (${details.join("; ")})` : ""}`
}

export function numberLine({ label, first, value, max }: LoopReceipt["numbers"][number]): string {
  return `${span(label)}: ${first === value ? "" : `${first} → `}${value}${max === undefined ? "" : ` of ${max}`}`
}

export function rulingLine({ allowed, by, subject, reason }: LoopReceipt["rulings"][number]): string {
  return `${allowed ? "Allowed" : "Refused"} by ${by === "person" ? "a person" : "the judges"}: ${span(subject)}${reason.trim() ? ` Reason${said(reason)}` : ""}`
}

export function proofLine({ name, file, failedBy }: Proof): string {
  return `${span(name)}${file && file !== name ? ` in ${span(file)}` : ""}: ${FAILED_BY[failedBy]}`
}

export function voteLine({ ballot, judge, vote }: ReceiptVote): string {
  const answer = !vote ? "➖ no valid vote" : vote.ok ? "✅ yes" : vote.impossible ? "❌ impossible" : "❌ no"
  return `${answer}${vote?.score === undefined ? "" : `, score ${vote.score},`} from ${span(judge, 120)} on ${span(ballot, 200)}`
}

export function noteLines({ judge, vote }: ReceiptVote): string[] {
  return vote?.notes?.map((note) => `${span(judge, 120)}${said(note)}`) ?? []
}

function approvalLine({ kind, question, at, text, tree }: Approval, receipt: Receipt): string {
  return `${span(question)} at ${at}${kind === "confirm" ? earlier(tree, receipt) : ""}${said(text)}`
}

function earlier(seen: string, { tree, otherTrees }: Receipt): string {
  return !tree || isFinalTree({ tree, trees: otherTrees }, seen)
    ? ""
    : ` (on an earlier tree, ${span(seen.slice(0, 12))})`
}

export function said(text: string, maxChars?: number): string {
  return text.trim() ? `: ${span(text, maxChars)}` : ""
}

function list(items: string[]): string {
  const more = items.length > MAX_ITEMS ? [`and ${items.length - MAX_ITEMS} more`] : []
  return [...items.slice(0, MAX_ITEMS), ...more].map((item) => `- ${item}`).join("\n")
}

export function span(text: string, maxChars = MAX_TEXT): string {
  const line = printable(text).replace(/\s+/g, " ").trim()
  const shown = line.length > maxChars ? `${line.slice(0, maxChars).replace(/[\ud800-\udbff]$/, "")}…` : line || " "
  // Parsers give up on very long runs of backticks.
  const tamed = shown.replace(/`{9,}/g, "````````…")
  const ticks = "`".repeat(Math.max(0, ...Array.from(tamed.matchAll(/`+/g), ([run]) => run.length)) + 1)
  return ticks.length > 1 ? `${ticks} ${tamed} ${ticks}` : `\`${tamed}\``
}
