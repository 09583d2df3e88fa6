import { posix } from "node:path"
import { fields, parseFields } from "../../agents/fields.js"
import type { Ballot } from "../../core/ballots.js"
import type { Vote } from "../../core/results.js"
import type { VoteTest } from "../../plan/callbacks.js"
import { bound } from "../../process/output.js"

/** What a valid vote on one ballot must hold. */
export interface VoteForm {
  /** The judge is a model: an `ok` needs evidence, and an objection needs `progress`. */
  strict: boolean
  /** The ballot is about the work, so an objection may come with a test. */
  takesTest?: boolean
  /** A score is needed, and one below this is no `ok`. */
  minScore?: number
  /** A score is needed for each of these, in place of one score. */
  rows?: string[]
}

/** The problem with an answer that is no valid vote. */
export class InvalidVote extends Error {}

const REASON_CHARS = 20_000
const MAX_EVIDENCE = 50
const MAX_NOTES = 20
const NOTE_CHARS = 2000
const TEST_CHARS = 32_000

export function formFor({ about }: Ballot, strict: boolean, rows: string[] | undefined): VoteForm {
  const takesTest = about.kind !== "ruling" && about.kind !== "dispute"
  return { strict, rows, takesTest, minScore: about.kind === "check" ? about.check.minScore : undefined }
}

/** Reads a judge's answer. It must be one JSON object, bare or as the only fenced block: nothing is guessed from prose. */
export function parseVote(answer: string, form: VoteForm): Vote {
  const raw = objectIn(answer)
  const field = (name: string): unknown => raw[name] ?? undefined
  const [ok, reason, impossible = false] = [field("ok"), field("reason"), field("impossible")]
  if (typeof ok !== "boolean") throw new InvalidVote('"ok" must be true or false')
  if (typeof reason !== "string") throw new InvalidVote('"reason" must be text')
  if (typeof impossible !== "boolean") throw new InvalidVote('"impossible" must be true or false')
  if (ok && impossible) throw new InvalidVote("it says both ok and impossible")

  const vote: Vote = {
    ok,
    reason: bound(reason.trim(), REASON_CHARS) || "No reason given.",
    ...(impossible && { impossible }),
  }
  if (field("progress") !== undefined) vote.progress = inRange('"progress"', field("progress"), 100)
  if (field("score") !== undefined || (form.minScore !== undefined && !form.rows))
    vote.score = inRange('"score"', field("score"), 10)
  if (form.rows) vote.scores = scoresOf(field("scores"), form.rows)
  else for (const [row, score] of Object.entries(field("scores") ?? {})) inRange(`the score for "${row}"`, score, 10)
  const evidence = evidenceOf(field("evidence"))
  if (evidence.length > 0) vote.evidence = evidence
  const notes = notesOf(field("notes"))
  if (notes.length > 0) vote.notes = notes

  if (form.strict && ok && evidence.length === 0) throw new InvalidVote('an "ok" needs "evidence"')
  if (form.strict && !ok && vote.progress === undefined)
    throw new InvalidVote('an objection needs "progress", from 0 to 100')
  const lowest = vote.scores ? Math.min(...Object.values(vote.scores)) : vote.score
  vote.ok = ok && (form.minScore === undefined || (lowest ?? 0) >= form.minScore)
  if (!vote.ok && form.takesTest && field("test") !== undefined) vote.test = testOf(field("test"))
  return vote
}

/** The form as a JSON Schema, for programs that can hold a model to one. */
export function voteSchema({ minScore, rows, takesTest }: VoteForm): object {
  const object = (properties: Record<string, object>, required = Object.keys(properties)): object => ({
    type: "object",
    properties,
    required,
    additionalProperties: false,
  })
  const [text, score] = [{ type: "string" }, { type: "number", minimum: 0, maximum: 10 }]
  const scored: Record<string, object> = rows
    ? { scores: object(Object.fromEntries(rows.map((row) => [row, score]))) }
    : minScore === undefined
      ? {}
      : { score }
  // Some programs cannot hold a model to an object with free keys, so the files may come as a list too.
  const files = {
    anyOf: [
      { type: "array", items: object({ path: text, text }) },
      { type: "object", additionalProperties: text },
    ],
  }
  const properties = {
    reason: text,
    evidence: { type: "array", items: object({ path: text, quote: text }) },
    score,
    ...scored,
    progress: { type: "number", minimum: 0, maximum: 100 },
    ...(takesTest && { test: object({ command: text, files }, ["command"]) }),
    notes: { type: "array", items: text },
    impossible: { type: "boolean" },
    ok: { type: "boolean" },
  }
  return object(properties, ["ok", "reason", ...Object.keys(scored)])
}

function objectIn(answer: string): Record<string, unknown> {
  const text = answer.trim()
  // A fence that ends the answer: a block quoted in the middle of prose is not the judge's own word.
  const parts = text.split(/^```(?:json)?[ \t]*\r?$/im)
  const json = parts.length === 3 && parts[2]?.trim() === "" ? (parts[1] ?? "") : text
  const vote = parseFields(json)
  if (vote) return vote
  throw new InvalidVote(text ? `it is not a JSON object: ${JSON.stringify(text.slice(0, 200))}` : "it is empty")
}

function inRange(what: string, value: unknown, max: number): number {
  if (typeof value === "number" && value >= 0 && value <= max) return value
  throw new InvalidVote(
    `${what} must be a number from 0 to ${max}${value === undefined ? "" : `, not ${JSON.stringify(value)}`}`,
  )
}

function scoresOf(value: unknown, rows: string[]): Record<string, number> {
  const key = (name: string): string => name.normalize().replace(/\s+/g, " ").trim().toLowerCase()
  const given = new Map(Object.entries(value ?? {}).map(([name, score]) => [key(name), score]))
  return Object.fromEntries(
    rows.map((row) => [row, inRange(`the score for the row "${row}"`, given.get(key(row)), 10)]),
  )
}

function notesOf(value: unknown = []): string[] {
  const notes = [value].flat()
  if (!notes.every((note) => typeof note === "string"))
    throw new InvalidVote('"notes" must be text, or a list of texts')
  return notes.flatMap((note) => bound(note.trim(), NOTE_CHARS) || []).slice(0, MAX_NOTES)
}

function testOf(value: unknown): VoteTest {
  const { command, files: given } = fields(value)
  if (typeof command !== "string" || command.trim() === "" || command.includes("\0"))
    throw new InvalidVote('"test" must be { "command", "files" }, with a command to run')
  if (given != null && typeof given !== "object") throw new InvalidVote('the "files" of "test" must map paths to text')
  const entries = Array.isArray(given) ? given.map((file) => [file?.path, file?.text]) : Object.entries(given ?? {})
  const files = entries.map(([path, text]): [string, string] => {
    if (typeof path !== "string" || typeof text !== "string")
      throw new InvalidVote('the "files" of "test" must map paths to text')
    const name = posix.normalize(path)
    if (/^(\/|\w:|\.\.?(\/|$))|\/$|[\0\\]|(^|\/)\.git(\/|$)/i.test(name))
      throw new InvalidVote(
        `the test's file ${JSON.stringify(path)} must have a relative path inside the working folder`,
      )
    return [name, text]
  })
  const test = { command: command.trim(), ...(files.length > 0 && { files: Object.fromEntries(files) }) }
  if (JSON.stringify(test).length > TEST_CHARS) throw new InvalidVote(`"test" is over ${TEST_CHARS} characters`)
  return test
}

function evidenceOf(value: unknown): NonNullable<Vote["evidence"]> {
  if (value === undefined) return []
  if (
    !Array.isArray(value) ||
    !value.every((item) => typeof item?.path === "string" && typeof item.quote === "string")
  ) {
    throw new InvalidVote('"evidence" must be a list of { "path", "quote" }')
  }
  return value
    .slice(0, MAX_EVIDENCE)
    .map(({ path, quote }) => ({ path: path.slice(0, 500), quote: quote.slice(0, 2000) }))
}
