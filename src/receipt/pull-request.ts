// The body of a pull request, in the order in which a reviewer asks. Every word of a user's or an agent's stands in a
// code span or block, where it makes no markup and mentions nobody.
import { fenced, joined } from "../agents/markdown.js"
import { groupedBy } from "../bar/tree-files.js"
import { isFinalCheck } from "../core/composition/joint.js"
import { isFinalTree } from "../core/composition/state.js"
import { reasonOf } from "../core/endings.js"
import type { FileStat } from "../git/diffstat.js"
import { withoutClosing, wrapped } from "../git/message.js"
import { diffstat, plural } from "../plan/wording.js"
import { bound } from "../process/output.js"
import type { PartSummary } from "../state/summary.js"
import type { WorkAccount } from "./account.js"
import { checkLine, factsOf, noteLines, numberLine, proofLine, rulingLine, said, span, voteLine } from "./markdown.js"
import type { Receipt } from "./receipt.js"

export interface PullRequestFacts {
  receipt: Receipt
  accounts: WorkAccount[]
  /** Of a pipeline or flow. */
  parts?: PartSummary[]
  /** What the branch changes, as git has it. Undefined where that cannot be told. */
  files?: FileStat[]
}

/**
 * The characters that each section may take. Together they stay under GitHub's limit of 65,536, so that no long
 * section pushes out a later one.
 */
const ROOM = {
  left: 6000,
  changes: 18_000,
  files: 7000,
  proofs: 4000,
  checks: 7000,
  notes: 5000,
  open: 8000,
  record: 3000,
}
const CLAIM_CHARS = { most: 4000, least: 300 }
const PROSE_COLUMNS = 100
/** Where installed packages are committed, their folder stands for all that is in it. */
const PACKAGES = /^(?:.*?\/)??(?:node_modules|site-packages|vendor|\.yarn)\//

export function pullRequestBody({ receipt: whole, accounts: all, parts, files }: PullRequestFacts): string {
  // The hashes of a whole that is not met would be those of an earlier run.
  const receipt = whole.valid ? whole : { ...whole, tree: undefined, bar: undefined }
  const left = parts ? leftOut(parts) : []
  const paths = new Set(left.filter(({ commit }) => !commit).flatMap(pathsIn))
  const accounts = all.filter(({ name }) => !paths.has(name))
  const named = ({ name }: WorkAccount, lines: string[]): string[] =>
    lines.map((line) => `- ${parts ? `${span(name, 120)}: ` : ""}${line}`)
  const each = (linesOf: (account: WorkAccount) => string[]): string[] =>
    accounts.flatMap((account) => named(account, linesOf(account)))
  const finals = parts ? accounts.filter(({ name }) => isFinalCheck(name)) : accounts
  const blocks = [
    headline(receipt, left),
    section("Not in this pull request", left.map(leftLine), ROOM.left),
    section("What changed, and why", changeBlocks(accounts, parts !== undefined), ROOM.changes, "\n\n"),
    files && section(`Files: ${diffstat(files)}`, fileLines(files), ROOM.files),
    section(
      "New tests that fail on the old code",
      each(({ checks }) => checks.flatMap(({ proofs = [] }) => proofs.map(proofLine))),
      ROOM.proofs,
    ),
    section(
      "How it was verified",
      [
        ...(finals.length > 0 ? finals : accounts).flatMap(({ checks }) =>
          checks.map((check) => `- ${checkLine(check)}`),
        ),
        ...receipt.approvals.map(({ question, text }) => `- A person approved ${span(question)}${said(text)}`),
        ...each((account) => evidenceLines(account, receipt)),
      ],
      ROOM.checks,
    ),
    section(
      "The judges' notes",
      each(({ votes }) => votes.flatMap(noteLines)),
      ROOM.notes,
    ),
    section("Open questions", each(questionLines), ROOM.open),
    `<details><summary>Spend, sandbox and hashes</summary>\n\n${fitted(factsOf(receipt).split("\n"), ROOM.record, "\n")}\n\n\`loop receipt\` has the whole record.\n\n</details>`,
  ]
  // Code is no shelter from these: a squash makes the body a commit's message.
  return `${withoutClosing(joined(blocks))}\n`
}

function headline({ valid, problem }: Receipt, left: PartSummary[]): string {
  if (left.length > 0) {
    const count = `${plural(left.length, "part")} ${left.length === 1 ? "is" : "are"}`
    return `⚠️ **Partly done:** ${count} not met, and left out. untilmet verified the rest.`
  }
  return valid ? "✅ **Verified by untilmet**, on exactly these files." : `❌ **Not verified.** ${problem}`
}

/** The parked parts, and those that were skipped for them. */
function leftOut(parts: PartSummary[]): PartSummary[] {
  return parts.flatMap((part) => (part.parked || part.skippedFor ? [part] : leftOut(part.parts)))
}

function pathsIn({ path, parts }: PartSummary): string[] {
  return [path, ...parts.flatMap(pathsIn)]
}

function leftLine({ name, state, parked, commit, skippedFor = "" }: PartSummary): string {
  if (!parked) return `- ${span(name, 120)} was skipped: it needs ${span(skippedFor.split(" › ").at(-1) ?? "", 120)}`
  return `- ${commit ? "Further work on " : ""}${span(name, 120)} is parked (${state}): ${span(reasonOf(parked.exit), 300)}`
}

function changeBlocks(accounts: WorkAccount[], areParts: boolean): string[] {
  // A joint check is a part of the story only if its worker had to mend something.
  const worked = accounts.filter(({ name, rounds }) => rounds > 0 || !/(^| › )\(/.test(name))
  const share = Math.min(CLAIM_CHARS.most, Math.max(CLAIM_CHARS.least, Math.floor(ROOM.changes / worked.length / 3)))
  return worked.map(({ name, goal, followUps = [], claims, files }) =>
    joined([
      areParts && `### ${span(name.split(" › ").at(-1) ?? name, 120)}${files?.length ? ` (${diffstat(files)})` : ""}`,
      `**Goal:** ${span(goal, Math.min(share, 2000))}`,
      ...followUps.slice(-3).map((text) => `**Follow-up:** ${span(text, Math.min(share, 1000))}`),
      claims.length > 0 && `**The worker's summary**, which is its own claim:\n\n${quoted(claims.join("\n\n"), share)}`,
    ]),
  )
}

/** A code block does not wrap its lines, and parsers give up on very long runs of backticks. */
function quoted(text: string, maxChars: number): string {
  return fenced(wrapped(bound(text, maxChars), PROSE_COLUMNS).replace(/`{9,}/g, "````````…"))
}

function fileLines(files: FileStat[]): string[] {
  const groups = groupedBy(files, ({ path }) => PACKAGES.exec(path)?.[0] ?? path)
  return Array.from(groups, ([place, inside]) => {
    const [file] = inside as [FileStat]
    if (place !== file.path) return `- ${span(place, 200)}: ${diffstat(inside)}`
    const how = file.from ? `moved from ${span(file.from, 200)}` : file.status !== "changed" && file.status
    const lines = file.added === undefined ? "binary" : `+${file.added} −${file.removed}`
    return `- ${span(place, 200)}: ${how ? `${how}, ` : ""}${lines}`
  })
}

function evidenceLines({ numbers, votes, approvals }: WorkAccount, { tree, otherTrees }: Receipt): string[] {
  const earlier = (seen: string): string =>
    !tree || isFinalTree({ tree, trees: otherTrees }, seen) ? "" : ", before the later parts"
  return [
    ...numbers.map(numberLine),
    ...votes.map((vote) => `${voteLine(vote)}${earlier(vote.tree)}${said(vote.vote?.reason ?? "", 300)}`),
    ...approvals.map(({ question, text }) => `A person approved ${span(question)}${said(text)}`),
  ]
}

/** Whatever the checks leave to the reviewer. */
function questionLines({ openQuestions, rulings, greenBeforeWork, votes }: WorkAccount): string[] {
  const unproved = greenBeforeWork && votes.length === 0
  return [
    ...rulings.filter(({ allowed }) => allowed).map(rulingLine),
    ...openQuestions.map((question) => span(question)),
    ...(unproved
      ? ["The checks passed before any work too, and no judge was asked, so nothing shows what it did."]
      : []),
  ]
}

function section(title: string, entries: string[], room: number, between = "\n"): string {
  return entries.length > 0 ? `## ${title}\n\n${fitted(entries, room, between)}` : ""
}

/** Whole entries only, since half of one could leave its code span open. */
function fitted(entries: string[], room: number, between: string): string {
  let used = 0
  const shown = entries.filter((entry) => {
    // As it will be sent.
    if (used <= room) used += withoutClosing(entry).length + between.length
    return used <= room
  })
  const more = entries.length - shown.length
  return joined([shown.join(between), more > 0 && `…and ${more} more, for which there is no room here.`])
}
