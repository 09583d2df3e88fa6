import {
  type AuditFinding,
  type AuditReport,
  type AuditView,
  INPUTS,
  MEASURES,
  type Measure,
  type ViewFinding,
  type ViewResult,
  viewName,
} from "./report.js"
import type { AuditSettings } from "./settings.js"

interface SeenView {
  page: string
  view: AuditView
  findings: ViewFinding[]
  screenshot?: string
}

export interface Observations {
  views: SeenView[]
  failures: AuditReport["failures"]
  warnings: Set<string>
}

/** Joins what the views show into findings, and weighs each measure against its limit. */
export function tally({ views: unordered, failures, warnings }: Observations, settings: AuditSettings): AuditReport {
  const order = new Map(settings.pages.map((page, index) => [page.shown, index]))
  const rank = ({ page, view }: SeenView) =>
    (order.get(page) ?? 0) * 100_000 + view.width * 2 + INPUTS.indexOf(view.input)
  const seen = unordered.toSorted((a, b) => rank(a) - rank(b))
  const findings = new Map<string, AuditFinding>()
  const views = seen.map((view) => countView(view, findings))

  const measures = {} as AuditReport["measures"]
  for (const measure of MEASURES) {
    const value = measured(measure, views, [...findings.values()])
    const limit = settings.limits[measure]
    measures[measure] = { value, limit: Number.isFinite(limit) ? limit : null, over: value !== null && value > limit }
  }
  const over = MEASURES.some((measure) => measures[measure].over)
  const outcome = failures.length > 0 ? "could-not-audit" : over ? "over" : "passed"
  return { outcome, measures, findings: [...findings.values()], views, failures, warnings: [...warnings].sort() }
}

function countView({ page, view, findings, screenshot }: SeenView, merged: Map<string, AuditFinding>): ViewResult {
  const name = viewName(view)
  const counts: ViewResult["counts"] = Object.fromEntries(MEASURES.map((measure) => [measure, 0]))
  if (view.input !== "touch") delete counts["small-controls"]
  for (const seen of findings) {
    const { measure, subject, element } = seen
    const aboutSubject = measure === "font-sizes" || measure === "repeated-values"
    // Classes only help the reader, and scripts change them from view to view.
    const place = aboutSubject ? "" : element.replace(/\.[\w-]+/g, "")
    const key = JSON.stringify([page, measure, subject, place])
    const finding = merged.get(key) ?? { ...seen, page, views: [] }
    merged.set(key, finding)
    if (finding.views.at(-1) === name) continue
    finding.views.push(name)
    counts[measure] = (counts[measure] ?? 0) + 1
  }
  return { page, name, ...view, counts, screenshot }
}

/** A type scale may differ between phone and desktop, so font sizes count by view. Any other fault counts once. */
function measured(measure: Measure, views: ViewResult[], findings: AuditFinding[]): number | null {
  const counts = views.flatMap((view) => view.counts[measure] ?? [])
  if (counts.length === 0) return null
  if (measure === "font-sizes") return Math.max(...counts)
  return findings.filter((finding) => finding.measure === measure).length
}
