// An item of a list, and how its fields fill `{V}` and `{V.FIELD}` in text. Commands are filled in language/lists/fill.ts.
import { LoopError } from "../errors.js"
import { brief } from "./syntax/phrase.js"

export interface ListItem {
  /** Unique in its list and safe in a file name. Moving or ticking the item keeps it, and rewording the item changes it. */
  key: string
  /** What its part is called. It may be cut short, unlike `fields.title`. */
  title: string
  /** All that the list says about it, for the worker. That of a done item has no done marks. */
  text: string
  /** By `fieldName`. */
  fields: { id: string; title: string; body: string } & Record<string, string>
  /** Its acceptance criteria, which `text` holds too. */
  criteria: string[]
  done: boolean
  /** Why its list keeps it from running, as in "it is deferred". */
  held?: string
  /** The keys of the items that must be done first. */
  needs: string[]
  /** Of the items that are ready, the lowest goes first. */
  rank: number
  /** The tag that it is under, in a file that holds a list for each. */
  tag?: string
}

/** The item that the variable of a `for each` stands for. */
export interface BoundItem {
  variable: string
  fields: ListItem["fields"]
  /** False for the output of a command, and for a file that a worker wrote. */
  byUser: boolean
}

/** `acceptanceCriteria`, `acceptance_criteria` and `Acceptance criteria` are one field. */
export function fieldName(written: string): string {
  return written.toLowerCase().replace(/[\s_-]+/g, "")
}

/** After a dollar sign it is the shell's variable. */
const PLACEHOLDER = /(?<!\$)\{([\p{L}\p{N}_-]+)(?:\.([\p{L}\p{N}_.-]+))?\}/gu

type Writer = (value: string, from: { item: BoundItem; written: string; at: number }) => string

/**
 * Fills in all of `template` in one pass, so that braces in a value stay as they are. Other braces are left alone.
 * @param items Outermost first.
 */
export function fillText(template: string, items: readonly BoundItem[], write: Writer = (value) => value): string {
  return template.replace(PLACEHOLDER, (written, name: string, field: string | undefined, at: number) => {
    const item = items.findLast(({ variable }) => variable.toLowerCase() === name.toLowerCase())
    return item ? write(fieldOf(item, field ?? "title", written), { item, written, at }) : written
  })
}

/** The first `{V}` or `{V.FIELD}` of one of `variables` in any text within `value`. */
export function fieldIn(value: unknown, variables: string[]): string | undefined {
  const names = variables.map((variable) => variable.toLowerCase())
  return [...JSON.stringify(value ?? "").matchAll(PLACEHOLDER)].find(([, name = ""]) =>
    names.includes(name.toLowerCase()),
  )?.[0]
}

/** Each value becomes a few words joined by dashes, which git takes anywhere in a branch's name. */
export function fillBranch(template: string, items: readonly BoundItem[]): string {
  return fillText(template, items, (value) => {
    const words = value.normalize().match(/[\p{L}\p{N}_]+(?:\.\d+)*/gu) ?? ["item"]
    return [...words.join("-")].slice(0, 50).join("").replace(/[-.]$/, "")
  })
}

function fieldOf({ fields }: BoundItem, field: string, written: string): string {
  const name = fieldName(field)
  if (Object.hasOwn(fields, name)) return fields[name] ?? ""
  throw new LoopError(
    "no-such-field",
    `The item "${brief(fields.title)}" has no field "${field}" for ${written}.`,
    `Give it one, or use one of ${Object.keys(fields).slice(0, 20).join(", ")}.`,
  )
}
