export const MEASURES = ["font-sizes", "axe", "small-controls", "repeated-values", "overflow", "cut-off"] as const
export type Measure = (typeof MEASURES)[number]

export const INPUTS = ["touch", "pointer"] as const
export const SCHEMES = ["light", "dark"] as const
export const WIDTHS = [360, 414, 768, 1024, 1440] as const

/** Two figures can be equal by chance, which only a reader can tell, so repeated values have no limit unless given one. */
export const LIMITS: Readonly<Record<Measure, number>> = {
  "font-sizes": 5,
  axe: 0,
  "small-controls": 0,
  "repeated-values": Number.POSITIVE_INFINITY,
  overflow: 0,
  "cut-off": 0,
}

/** One way of looking at a page. */
export interface AuditView {
  width: number
  input: (typeof INPUTS)[number]
  scheme: (typeof SCHEMES)[number]
}

export interface AuditOptions {
  /** Addresses, or paths of HTML files. */
  urls: string[]
  /** A shell command that starts the app. It is stopped, with its descendants, before the audit returns. */
  serve?: string
  /** The folder for screenshots. Without one, none are taken. */
  out?: string
  widths?: number[]
  inputs?: AuditView["input"][]
  schemes?: AuditView["scheme"][]
  /** The most that each measure may be; `Infinity` lifts one. */
  limits?: Partial<Record<Measure, number>>
  /** A CSS selector that must be visible before a view is measured. */
  waitFor?: string
  /** For the app to start, and for each view. */
  timeoutMs?: number
  /** The browser's program. */
  browser?: string
  cwd?: string
  env?: NodeJS.ProcessEnv
  signal?: AbortSignal
}

/** What one view shows of one fault, or of one font size. */
export interface ViewFinding {
  measure: Measure
  /** The font size, the axe rule or the repeated value; empty for the other measures. */
  subject: string
  /** A CSS selector, in which `>>>` enters a shadow root or a frame. */
  element: string
  /** The start of the element's text. */
  text: string
  detail: string
}

/** A finding as it was first seen, with every view of its page that shows it. */
export interface AuditFinding extends ViewFinding {
  page: string
  views: string[]
}

export interface ViewResult extends AuditView {
  page: string
  name: string
  /** `small-controls` is absent from pointer views. */
  counts: Partial<Record<Measure, number>>
  screenshot?: string
}

export interface AuditReport {
  /** `could-not-audit` wins over the others: the measures then cover only the views that were seen. */
  outcome: "passed" | "over" | "could-not-audit"
  /** A null value was not measured; a null limit is no limit. */
  measures: Record<Measure, { value: number | null; limit: number | null; over: boolean }>
  findings: AuditFinding[]
  views: ViewResult[]
  /** The pages that could not be audited, each with the view at which it was given up. */
  failures: { page: string; view: string; reason: string }[]
  warnings: string[]
}

export function viewName({ width, input, scheme }: AuditView): string {
  return `${width}-${input}-${scheme}`
}
