import { resolve } from "node:path"
import { LoopError } from "../errors.js"
import { closest } from "../plan/suggest.js"
import { type Address, parseAddresses } from "./address.js"
import { type AuditOptions, type AuditView, INPUTS, LIMITS, MEASURES, type Measure, SCHEMES, WIDTHS } from "./report.js"

const KEYS = "urls serve out widths inputs schemes limits waitFor timeoutMs browser cwd env signal".split(" ")
const DAY_MS = 86_400_000

type Resolved = Required<Pick<AuditOptions, "widths" | "inputs" | "schemes" | "timeoutMs" | "cwd" | "env">>

export interface AuditSettings extends Resolved, Pick<AuditOptions, "serve" | "out" | "waitFor" | "browser"> {
  pages: Address[]
  limits: Record<Measure, number>
}

/** Checks the options and fills in the defaults, before anything is started. */
export function resolveSettings(options: AuditOptions): AuditSettings {
  for (const key of Object.keys(options)) oneOf("option", key, KEYS)
  for (const key of ["serve", "out", "waitFor", "browser"] as const) {
    if (options[key]?.trim() === "") throw refusal(`The value of "${key}" is empty.`, "Give one, or leave it out.")
  }
  const { cwd = process.cwd(), env = process.env, timeoutMs = 60_000, serve, waitFor, browser } = options
  if (!(timeoutMs > 0 && timeoutMs <= DAY_MS)) {
    throw refusal(`A time-out of ${timeoutMs} ms is out of range.`, "Give one above zero and of at most a day.")
  }
  const inputs = subset("input", options.inputs, INPUTS)
  return {
    ...{ cwd, env, timeoutMs, serve, waitFor, browser, inputs },
    pages: parseAddresses(options.urls, cwd),
    out: options.out && resolve(cwd, options.out),
    widths: widthsOf(options.widths ?? [...WIDTHS]),
    schemes: subset("scheme", options.schemes, SCHEMES),
    limits: limitsOf(options.limits ?? {}, inputs),
  }
}

export function oneOf<T extends string>(what: string, word: string, known: readonly T[]): T {
  const found = known.find((candidate) => candidate === word)
  if (found) return found
  const guess = closest(String(word), known)
  throw refusal(`There is no ${what} "${word}".`, guess ? `Did you mean "${guess}"?` : `Use ${known.join(", ")}.`)
}

export function refusal(problem: string, next: string): LoopError {
  return new LoopError("audit-setting", problem, next)
}

function subset<T extends string>(what: string, chosen: T[] | undefined, known: readonly T[]): T[] {
  if (chosen?.length === 0) throw refusal(`No ${what} was given.`, `Use ${known.join(", ")}.`)
  for (const word of chosen ?? []) oneOf(what, word, known)
  return known.filter((word) => chosen?.includes(word) ?? true)
}

function widthsOf(widths: number[]): number[] {
  const next = "Give whole numbers of CSS pixels, from 200 to 4000."
  if (widths.length === 0) throw refusal("No width was given.", next)
  for (const width of widths) {
    if (!Number.isInteger(width) || width < 200 || width > 4000) throw refusal(`${width} is not a usable width.`, next)
  }
  return [...new Set(widths)].sort((a, b) => a - b)
}

function limitsOf(given: Partial<Record<Measure, number>>, inputs: AuditView["input"][]): Record<Measure, number> {
  const limits = { ...LIMITS }
  for (const [key, limit] of Object.entries(given)) {
    const measure = oneOf("measure", key, MEASURES)
    if (limit === undefined) continue
    if (limit !== Number.POSITIVE_INFINITY && !(Number.isInteger(limit) && limit >= 0)) {
      throw refusal(`${limit} is not a usable limit for ${measure}.`, "Give a whole number, zero or more.")
    }
    if (measure === "small-controls" && Number.isFinite(limit)) requireTouch(inputs)
    limits[measure] = limit
  }
  return limits
}

export function requireTouch(inputs: readonly string[]): void {
  if (inputs.includes("touch")) return
  throw refusal("Small controls are measured only in touch views, and there are none.", "Add touch to the inputs.")
}
