// One loop as a single HTML file: the dashboard's page, with the answers of its routes packed inside.

import { basename, dirname, join } from "node:path"
import type { DiffReader } from "../api/changes.js"
import { readReceipt } from "../api/receipt.js"
import { readReview, reviewDiffReader } from "../api/review.js"
import type { ListedFile, LoopEvent } from "../api/types.js"
import { readImage, readTranscript } from "../api/watch.js"
import { documentOf, readAssets } from "./document.js"
import { plainJson } from "./json.js"
import { type LoopReader, openLoop } from "./read/loop.js"
import type { AttemptView, Bundle, LoopView, Stage } from "./views.js"

/** For diffs, transcripts, images and the output of checks. The latest rounds have first call on it. */
const ROOM_CHARS = 20_000_000
/** Of that, what the rounds leave for the whole change. */
const REVIEW_CHARS = 1_000_000
const FILES_AT_ONCE = 200
const LEFT_OUT = "Left out, to keep this file small."
const UNSEEN = "Left out: this check is unseen."

interface Packing {
  answers: Bundle["answers"]
  room: number
  /** The ids of the unseen checks, which spell out their commands. */
  unseen: Set<string>
}

/** The loop whose state is in `dir`, as a page that needs no server and no network. */
export async function logHtml(dir: string): Promise<string> {
  const packing: Packing = { answers: {}, room: ROOM_CHARS - REVIEW_CHARS, unseen: new Set() }
  await packLoop(dir, packing)
  packing.room += REVIEW_CHARS
  await packReview(dir, packing)
  const bundle: Bundle = { id: basename(dir), exportedAt: Date.now(), answers: packing.answers }
  return documentOf(readAssets(), withoutUnseen(plainJson(bundle), packing.unseen))
}

/** The file is often saved in the work tree, where a worker would read what it must not know. */
function withoutUnseen(json: string, ids: Set<string>): string {
  // Longest first, since one id may be the start of another.
  const written = [...ids].map((id) => plainJson(id).slice(1, -1)).sort((a, b) => b.length - a.length)
  return written.reduce((text, id, n) => text.replaceAll(id, `hidden check ${n + 1}`), json)
}

/** Without its commands, which whoever gets the file cannot run. */
async function packReview(dir: string, packing: Packing): Promise<void> {
  const { answers } = packing
  const loop = { dir, root: "", name: "", target: "" }
  const { git, parts, ...review } = await readReview(loop, {}, process.env)
  const shared = { ...review, git: git && { ...git, worktree: undefined }, next: "" }
  answers[`loops/${review.id}/review`] = { ...shared, parts: parts.map((part) => ({ ...part, next: [] })) }
  await packDiff(`loops/${review.id}/review/diff`, await reviewDiffReader(loop, process.env), packing)
}

async function packLoop(dir: string, packing: Packing): Promise<void> {
  const loop = openLoop(dir)
  const view = loop.view()
  packing.answers[`loops/${view.id}`] = forSharing(view)
  if (view.standing === "met" && !view.parent) packing.answers[`loops/${view.id}/receipt`] = await readReceipt(dir)
  for (let index = view.attempts.length - 1; index >= 0; index--) await packAttempt(dir, loop, index, packing)
  for (const id of idsOf(view.stages).reverse()) await packLoop(join(dirname(dir), id), packing)
}

async function packAttempt(dir: string, loop: LoopReader, index: number, packing: Packing): Promise<void> {
  const base = `loops/${basename(dir)}`
  const attempt = loop.attempt(index) as AttemptView
  const { round } = attempt
  for (const { id, unseen } of attempt.checks) if (unseen) packing.unseen.add(id)
  const pack = async (path: string, read: () => unknown): Promise<void> => {
    if (hasRoom(packing)) packing.answers[`${base}/${path}`] ??= fitted(await read(), packing)
  }
  packing.answers[`${base}/attempts/${index}`] = {
    ...attempt,
    checks: attempt.checks.map((check) =>
      check.unseen
        ? { ...check, summary: "", output: UNSEEN }
        : { ...check, output: fitted(check.output, packing) ?? LEFT_OUT },
    ),
  }
  if (hasRoom(packing))
    await packDiff(`${base}/attempts/${index}/diff`, (await loop.diff(index)) as DiffReader, packing)
  await pack(`attempts/${index}/diagnostics`, () => ({
    checks: loop.diagnostics(index)?.filter(({ unseen }) => !unseen),
  }))
  await pack(`rounds/${round}/transcript`, () => ({ events: readTranscript(dir, round).events.map(withoutOutput) }))
  for (const { name } of attempt.images) {
    await pack(`rounds/${round}/images/${encodeURIComponent(name)}`, () => {
      const image = readImage(dir, round, name)
      return image && `data:${image.type};base64,${image.bytes.toString("base64")}`
    })
  }
}

/** A long diff lists every file. The lines of the shortest go first, and get half of the room that is left. */
async function packDiff(path: string, reader: DiffReader, packing: Packing): Promise<void> {
  const diff = await reader.whole()
  packing.answers[path] = fitted(diff.files ? { ...diff, patch: "" } : diff, packing)
  if (!diff.files || !packing.answers[path]) return
  const linesOf = ({ added = 0, removed = 0 }: ListedFile): number => added + removed
  const keys = diff.files.toSorted((a, b) => linesOf(a) - linesOf(b)).map(({ key }) => key)
  const share = { room: packing.room / 2 }
  packing.room -= share.room
  for (let at = 0, isFull = false; at < keys.length && !isFull; at += FILES_AT_ONCE) {
    for (const [key, hunks] of await reader.hunks(keys.slice(at, at + FILES_AT_ONCE))) {
      packing.answers[`${path}/${key}`] = fitted({ hunks }, share, path.length + key.length)
      isFull = share.room < ROOM_CHARS / 100
    }
  }
  packing.room += share.room
}

/** The value, if there is room for it and `more` characters. It then takes that room. */
function fitted<T>(value: T, space: { room: number }, more = 0): T | undefined {
  const size = (JSON.stringify(value)?.length ?? 0) + more
  if (size > space.room) return undefined
  space.room -= size
  return value
}

function hasRoom({ room }: Packing): boolean {
  return room > ROOM_CHARS / 100
}

/** Whoever gets the file can run no command on the loop, and has no use for where it lives. */
function forSharing(view: LoopView): LoopView {
  const stages = (all: Stage[] | undefined): Stage[] | undefined =>
    all?.map((stage) => ({ ...stage, row: stage.row && { ...stage.row, root: "" }, stages: stages(stage.stages) }))
  return { ...view, root: basename(view.root), next: undefined, resume: undefined, stages: stages(view.stages) }
}

/** The round's own record has each check's result, and knows which are unseen. */
function withoutOutput(event: LoopEvent): LoopEvent {
  return event.type === "check" ? { ...event, summary: "", output: "", kept: undefined } : event
}

function idsOf(stages: Stage[] = []): string[] {
  return stages.flatMap(({ row, stages }) =>
    stages ? idsOf(stages) : row && row.standing !== "unreadable" ? row.id : [],
  )
}
