// From a `for each` step's list to its parts. What the engine has ticked off stays a part, for the final check.

import type { StoredItem } from "../../core/composition/events.js"
import {
  boundItems,
  itemOf,
  itemPart,
  type ListPart,
  loopsIn,
  namer,
  type Part,
  pathOf,
  plannedLoops,
} from "../../core/composition/parts.js"
import { aboutPart } from "../../core/composition/results.js"
import { own } from "../../core/composition/state.js"
import { LoopError } from "../../errors.js"
import { fillLoop } from "../../language/lists/fill.js"
import { fillCommand } from "../../language/lists/fill-command.js"
import { called, orderItems } from "../../language/lists/order.js"
import { parseList, parseOutput, type TaskList } from "../../language/lists/read.js"
import type { ListItem } from "../../plan/item.js"
import { listed } from "../../plan/wording.js"
import { subjectLine } from "../commits.js"
import { exitOf } from "../exits.js"
import { type ListState, outlineOf, type PartsContext, type Placement } from "./context.js"
import { listBytes, listPath, runListCommand, wasWrittenByWorker } from "./list-source.js"
import { setAsideOthers } from "./parking.js"
import { startOver, takeStock } from "./stock.js"

interface NamedItem {
  name: string
  item: ListItem
}

/** Reads the list for the first time, or again: once it has changed, and once its items have run out. */
export async function readItems(ctx: PartsContext, where: Placement, step: ListPart): Promise<void> {
  const known = step.parts && ctx.lists.get(step)
  const { command } = step.list
  if (command !== undefined) {
    const output = await runListCommand(ctx, where, step, fillCommand(command, boundItems(step)))
    const list = parseOutput(output, command)
    if (known) addItems(ctx, where, step, known, list)
    else await setItems(ctx, where, step, list)
    return
  }
  const bytes = listBytes(ctx, where, step)
  if (known?.bytes?.equals(bytes)) step.complete = true
  else await setItems(ctx, where, step, parseList(bytes, listPath(ctx, where, step)), bytes)
}

/** Forgets the outermost list around `part` that somebody has edited since it was read, and says whether there was one. */
export function forgetEditedList(ctx: PartsContext, where: Placement, { scope }: Part): boolean {
  const isEdited = (step: ListPart): boolean =>
    ctx.lists.get(step)?.bytes?.equals(listBytes(ctx, where, step)) === false
  const edited = where.aside ? undefined : scope.items.find(({ step }) => isEdited(step))
  if (edited) edited.step.parts = undefined
  return edited !== undefined
}

async function setItems(
  ctx: PartsContext,
  where: Placement,
  step: ListPart,
  list: TaskList,
  bytes?: Buffer,
): Promise<void> {
  const stored = storedItems(ctx, step)
  const keys = new Set(list.items.map(({ key }) => key))
  // A command no longer prints what is done.
  const gone = bytes ? [] : [...stored.values()].filter(({ item, met }) => met && !keys.has(item.key))
  const all = [...gone.map(({ item }) => ({ ...item, done: true, rank: -1 })), ...list.items]
  const unique = namer([...stored].flatMap(([key, { name }]) => (keys.has(key) || !bytes ? name : [])))
  const names = new Map(
    all.map(({ key, title }) => [key, stored.get(key)?.name ?? unique(subjectLine(ctx.session, title))]),
  )
  // Those that we ticked keep their places, so that the order is the same however often the night was cut short.
  const { toRun, skipped } = orderItems(
    all
      .map((item) => asBegun(item, stored.get(item.key), bytes !== undefined))
      // A check takes nobody's word: work done elsewhere may come with every box ticked.
      .map((item) =>
        ctx.session.options.checkOnly && item.done && fits(step, item) ? { ...item, done: false } : item,
      ),
    step.name,
  )
  // The work under review may itself have put every item aside.
  if (bytes && toRun.length === 0 && ctx.session.options.checkOnly?.since)
    throw new LoopError(
      "empty-list",
      `${step.list.file} has no item that can be verified.`,
      "See why with `loop explain`.",
    )
  const state = { bytes, unique, stored, parts: new Map(), isFirst: bytes !== undefined && !ctx.lists.has(step) }
  const named = toRun.map((item) => ({ name: names.get(item.key) as string, item }))
  const parts = partsFor(ctx, where, step, state, named)
  ctx.lists.set(step, state)
  Object.assign(step, { parts, complete: false })
  ctx.journal.record({ type: "listed", path: step.path, parts: outlineOf(ctx.session, step).parts })
  warnOfHeld(ctx, step, skipped)
  if (!ctx.session.options.checkOnly) {
    const open = new Set(list.items.flatMap(({ key, done }) => (done || !bytes ? [] : key)))
    for (const [n, { item }] of named.entries()) noteIfNew(ctx, parts[n] as Part, item, open.has(item.key))
    const doneByHand = skipped.flatMap(({ item }) => (item.done ? pathOf(step.path, names.get(item.key) ?? "") : []))
    await leaveDropped(ctx, step, new Set(doneByHand))
  }
  takeStock(ctx, step)
}

function addItems(ctx: PartsContext, where: Placement, step: ListPart, state: ListState, list: TaskList): void {
  const { session, journal } = ctx
  const named = list.toRun
    .filter(({ key }) => !state.parts.has(key))
    .map((item) => {
      const stored = state.stored.get(item.key)
      return {
        name: stored?.name ?? state.unique(subjectLine(session, item.title)),
        item: asBegun(item, stored, false),
      }
    })
  step.complete = named.length === 0
  if (step.complete) return
  const parts = partsFor(ctx, where, step, state, named)
  for (const part of parts) step.parts?.push(part)
  journal.record({ type: "listed", path: step.path, parts: parts.map((part) => outlineOf(session, part)), more: true })
  for (const [n, part] of parts.entries()) {
    noteIfNew(ctx, part, (named[n] as NamedItem).item, false)
    takeStock(ctx, part)
  }
}

/** By key. */
function storedItems({ journal }: PartsContext, step: ListPart): Map<string, StoredItem & NamedItem> {
  const above = pathOf(step.path, "")
  const entries = Object.entries(journal.state.items).flatMap(([path, stored]) => {
    const name = path.slice(above.length)
    return path.startsWith(above) && !name.includes("›") ? [[stored.item.key, { ...stored, name }] as const] : []
  })
  return new Map(entries)
}

/** A done mark changes an item's text, and so do the dates and comments of an issue. Neither makes it new work. */
function asBegun(item: ListItem, stored: StoredItem | undefined, inFile: boolean): ListItem {
  if (!stored) return item
  const { title, body } = stored.item.fields
  if (item.done) return stored.met ? { ...stored.item, rank: item.rank } : item
  const isSame = !inFile && title === item.fields.title && body === item.fields.body
  return isSame ? { ...item, text: stored.item.text, fields: stored.item.fields } : item
}

/** Whether `item` has the fields that its loops ask for. One that was done before they were written may not. */
function fits(step: ListPart, { fields }: ListItem): boolean {
  const items = [...boundItems(step), { variable: step.list.variable, fields, byUser: true }]
  try {
    for (const { plan } of plannedLoops(step)) fillLoop(plan, items)
    return true
  } catch (error) {
    if (error instanceof LoopError && error.code !== "misplaced-field") return false
    throw error
  }
}

function partsFor(ctx: PartsContext, where: Placement, step: ListPart, state: ListState, items: NamedItem[]): Part[] {
  let byUser: boolean | undefined
  const isUsers = (): boolean => {
    byUser ??= state.bytes !== undefined && !wasWrittenByWorker(ctx, where, step)
    return byUser
  }
  return items.map(({ name, item }) => {
    const part = itemPart(step, name, item, {
      variable: step.list.variable,
      fields: item.fields,
      // It takes the histories of all other parts to tell, and few fields are ever asked this.
      get byUser() {
        return isUsers()
      },
    })
    part.needs = item.needs.flatMap((key) => state.parts.get(key) ?? [])
    state.parts.set(item.key, part)
    try {
      for (const loop of loopsIn(part)) loop.plan = fillLoop(loop.plan, boundItems(loop))
    } catch (error) {
      // A file's mistakes are refused before any round. What turns up later is no reason to end the night.
      if (!(error instanceof LoopError) || !step.keepGoing || state.isFirst) throw error
      part.refused = aboutPart(part.path, exitOf(error, ctx.session.env))
    }
    return part
  })
}

/** An item that has been reworded is new work, and so is one from which its user has taken our tick. */
function noteIfNew(ctx: PartsContext, part: Part, item: ListItem, isOpenInFile: boolean): void {
  const stored = own(ctx.journal.state.items, part.path)
  if (!stored) return
  const isUnticked = stored.ticked === true && isOpenInFile && itemOf(part)?.step.list.tick === true
  const { title, body } = ctx.session.redactor.json(item.fields)
  const isReworded =
    stored.item.key !== item.key || stored.item.fields.title !== title || stored.item.fields.body !== body
  if (!isReworded && !isUnticked) return
  if (!isReworded) startOver(ctx, part.path)
  ctx.journal.record({ type: "item", path: part.path, item: ctx.session.redactor.json(item) })
}

/** Work on an item that is no longer listed leaves the tree. If the user has ticked it off, the work is theirs to keep. */
async function leaveDropped(ctx: PartsContext, step: ListPart, doneByHand: Set<string>): Promise<void> {
  for (const path of Object.keys(ctx.journal.state.underway))
    if (doneByHand.has(path)) ctx.journal.record({ type: "finished", path })
  const above = pathOf(step.path, "")
  const paths = step.parts?.map(({ path }) => pathOf(path, "")) ?? []
  await setAsideOthers(
    ctx,
    (path) => path.startsWith(above) && !paths.some((kept) => pathOf(path, "").startsWith(kept)),
  )
}

function warnOfHeld({ warn, warned }: PartsContext, step: ListPart, skipped: TaskList["skipped"]): void {
  const held = skipped.flatMap(({ item, why }) => (item.done ? [] : `${called(item)} (${why})`))
  const warning = `${step.path} skips ${listed(held)}.`
  if (held.length > 0 && !warned.has(warning)) warn(warning)
  warned.add(warning)
}
