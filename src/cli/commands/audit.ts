import { mkdtempSync, readdirSync, rmSync } from "node:fs"
import { constants, tmpdir } from "node:os"
import { join } from "node:path"
import {
  type AuditOptions,
  type AuditReport,
  audit,
  formatReport,
  INPUTS,
  MEASURES,
  type Measure,
  oneOf,
  refusal,
  requireTouch,
  SCHEMES,
} from "../../api/audit.js"
import { DURATION_FORMS, parseDuration } from "../../api/text.js"
import { SIGNALS } from "../signals.js"
import { printJson } from "../view/text.js"

const LIMIT_FLAGS = {
  "font-sizes": "maxFontSizes",
  axe: "maxAxe",
  "small-controls": "maxSmallControls",
  "repeated-values": "maxRepeatedValues",
  overflow: "maxOverflow",
  "cut-off": "maxCutOff",
} as const

const EXIT_CODES: Record<AuditReport["outcome"], number> = { passed: 0, "could-not-audit": 1, over: 4 }

type TextFlag = "serve" | "out" | "print" | "waitFor" | "timeout" | "browser" | (typeof LIMIT_FLAGS)[Measure]
type AuditFlags = Partial<Record<TextFlag, string> & Record<"widths" | "inputs" | "schemes", string[]>> & {
  screenshots: boolean
  json?: boolean
}

export async function run(urls: string[], flags: AuditFlags): Promise<number> {
  const options = optionsFrom(urls, flags)
  const only = flags.print === undefined ? undefined : printedMeasure(flags.print, flags, options)
  const wantsFolder = flags.screenshots && flags.out === undefined && !only
  const temporary = wantsFolder ? mkdtempSync(join(tmpdir(), "untilmet-audit-")) : undefined
  const out = flags.out ?? temporary
  const stop = new AbortController()
  const interrupt = (signal: NodeJS.Signals) => stop.abort(signal)
  for (const signal of SIGNALS) process.on(signal, interrupt)
  try {
    return show(await audit({ ...options, out, signal: stop.signal }), flags, only, out)
  } catch (error) {
    if (!stop.signal.aborted) throw error
    return 128 + constants.signals[stop.signal.reason as NodeJS.Signals]
  } finally {
    for (const signal of SIGNALS) process.off(signal, interrupt)
    if (temporary && readdirSync(temporary).length === 0) rmSync(temporary, { recursive: true })
  }
}

function show(report: AuditReport, flags: AuditFlags, only: Measure | undefined, out: string | undefined): number {
  if (flags.json) {
    printJson(report)
    return EXIT_CODES[report.outcome]
  }
  const number = only && report.outcome !== "could-not-audit" ? String(report.measures[only].value) : ""
  const folder = out && report.views.length > 0 ? `Screenshots are in ${out}` : ""
  console.log([folder, formatReport(report, only), number].filter(Boolean).join("\n\n"))
  return number ? 0 : EXIT_CODES[report.outcome]
}

function optionsFrom(urls: string[], flags: AuditFlags): AuditOptions {
  if (!flags.screenshots && flags.out !== undefined) {
    throw refusal("--out and --no-screenshots contradict each other.", "Leave one out.")
  }
  const timeoutMs = flags.timeout === undefined ? undefined : parseDuration(flags.timeout)
  if (flags.timeout !== undefined && !timeoutMs)
    throw refusal(`--timeout ${flags.timeout} is no duration.`, DURATION_FORMS)
  const limits: AuditOptions["limits"] = {}
  for (const measure of MEASURES) {
    const typed = flags[LIMIT_FLAGS[measure]]
    if (typed === "unlimited") limits[measure] = Number.POSITIVE_INFINITY
    else if (typed !== undefined) limits[measure] = whole(`--max-${measure}`, typed, ", or `unlimited`")
  }
  return {
    ...{ urls, limits, timeoutMs, serve: flags.serve, waitFor: flags.waitFor, browser: flags.browser },
    widths: flags.widths?.map((width) => whole("--widths", width.replace(/px$/i, ""))),
    inputs: flags.inputs?.map((input) => oneOf("input", input.toLowerCase(), INPUTS)),
    schemes: flags.schemes?.map((scheme) => oneOf("scheme", scheme.toLowerCase(), SCHEMES)),
  }
}

function whole(flag: string, typed: string, alternative = ""): number {
  if (/^\d+$/.test(typed.trim())) return Number(typed)
  throw refusal(`"${typed}" is not a value for ${flag}.`, `Give a whole number${alternative}.`)
}

function printedMeasure(typed: string, flags: AuditFlags, { limits = {}, inputs }: AuditOptions): Measure {
  const measure = oneOf("measure", typed, MEASURES)
  const [limited] = Object.keys(limits)
  if (limited) {
    throw refusal(
      `--print exits 0 at any value, so --max-${limited} would do nothing.`,
      "Put the limit in `reports at most`.",
    )
  }
  if (flags.json) throw refusal("--print and --json both decide the last line.", "Leave one out.")
  if (measure === "small-controls") requireTouch(inputs ?? INPUTS)
  return measure
}
