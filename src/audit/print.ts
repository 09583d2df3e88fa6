import { groupedBy } from "../bar/tree-files.js"
import { plural } from "../plan/wording.js"
import { printable } from "../process/output.js"
import {
  type AuditFinding,
  type AuditReport,
  INPUTS,
  MEASURES,
  type Measure,
  SCHEMES,
  type ViewResult,
} from "./report.js"

const MOST_GROUPS = 12
const MOST_ELEMENTS = 5
const MOST_NOTES = 10

/** The report for a terminal or a worker: bounded, with the verdict last. `only` narrows it to one measure. */
export function formatReport(report: AuditReport, only?: Measure): string {
  const measures = only ? [only] : MEASURES
  const sections = [
    ...measures.map((measure) => findingLines(report, measure, measure === only)),
    bounded(report.warnings, MOST_NOTES, "").map((warning) => `warning: ${warning}`),
    report.failures.map(({ page, view, reason }) => `Could not audit ${page} (${view}): ${reason}`),
    only || report.views.length === 0 ? [] : table(report),
    only ? [] : [verdict(report)],
  ]
  // Cleaned line by line, so that a page's text cannot start a line of its own.
  const clean = (line: string) => printable(line).replace(/[\n\u2028\u2029]/g, " ")
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.map(clean).join("\n"))
    .join("\n\n")
}

function findingLines(report: AuditReport, measure: Measure, wanted: boolean): string[] {
  const { over, limit } = report.measures[measure]
  const views = groupedBy(report.views, (view) => view.page)
  const crowded = (page: string) =>
    wanted || views.get(page)?.some((view) => (view.counts["font-sizes"] ?? 0) > (limit ?? Number.POSITIVE_INFINITY))
  const findings = report.findings.filter(
    (finding) => finding.measure === measure && (measure !== "font-sizes" || crowded(finding.page)),
  )
  const headed = groupedBy(findings, ({ page, subject, views: names }) => {
    const rule = measure === "axe" ? ` ${subject}` : ""
    return `${measure}${rule} on ${page} (${describeViews(names, views.get(page) ?? [])})`
  })
  const most = measure === "font-sizes" ? 3 * MOST_ELEMENTS : MOST_ELEMENTS
  const groups = [...headed].map(([heading, members]) => [
    heading,
    ...bounded(members.map(describeFinding), over || wanted ? most : 3, "  "),
  ])
  const rest = groups.length - MOST_GROUPS
  return [...groups.slice(0, MOST_GROUPS).flat(), ...(rest > 0 ? [`… and ${rest} more groups; --json has all`] : [])]
}

function describeFinding({ measure, subject, element, text, detail }: AuditFinding): string {
  const selector = element.length > 100 ? element.slice(-100).replace(/^[^>]*/, "… ") : element
  const what = measure === "repeated-values" ? `${subject} ${detail}` : detail
  return `  ${selector}${text ? ` "${text}"` : ""}: ${what.slice(0, 240)}`
}

/** "all views", "dark", "360, 414 px, touch"; or each view by name, when they are not such a cross-section. */
function describeViews(names: string[], all: ViewResult[]): string {
  if (all.length === 1) return names.join()
  if (names.length === all.length) return `all ${all.length} views`
  const chosen = all.filter((view) => names.includes(view.name))
  const widths = [...new Set(chosen.map((view) => view.width))]
  const inputs = INPUTS.filter((input) => chosen.some((view) => view.input === input))
  const schemes = SCHEMES.filter((scheme) => chosen.some((view) => view.scheme === scheme))
  if (widths.length * inputs.length * schemes.length !== chosen.length) return names.join(", ")
  return [
    all.every((view) => widths.includes(view.width)) ? [] : `${widths.join(", ")} px`,
    all.every((view) => inputs.includes(view.input)) ? [] : inputs,
    all.every((view) => schemes.includes(view.scheme)) ? [] : schemes,
  ]
    .flat()
    .join(", ")
}

function table({ measures }: AuditReport): string[] {
  return MEASURES.map((measure) => {
    const { value, limit, over } = measures[measure]
    const against = value === null ? "not measured" : limit === null ? "no limit" : `at most ${limit}`
    return `${measure.padEnd(16)}${String(value ?? "-").padStart(4)}  ${against}${over ? "  OVER" : ""}`
  })
}

function verdict({ outcome, measures, views, failures }: AuditReport): string {
  const scope = `${plural(views.length, "view")} of ${plural(new Set(views.map((view) => view.page)).size, "page")}`
  switch (outcome) {
    case "passed":
      return `Passed: ${scope}.`
    case "over":
      return `Over the limit: ${MEASURES.filter((measure) => measures[measure].over).join(", ")} (${scope}).`
    case "could-not-audit":
      return `Not passed: ${plural(failures.length, "page")} could not be audited.`
  }
}

function bounded(lines: string[], most: number, indent: string): string[] {
  return lines.length > most ? [...lines.slice(0, most), `${indent}… and ${lines.length - most} more`] : lines
}
