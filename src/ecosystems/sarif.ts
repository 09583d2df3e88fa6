// SARIF 2.1, the format in which scanners and linters hand over their results.
import { parseObject } from "../state/files.js"
import type { DiagnosticTally } from "./diagnostics.js"

interface SarifRule {
  id?: string
  defaultConfiguration?: { level?: string }
  messageStrings?: Record<string, { text?: string }>
}

interface SarifResult {
  ruleId?: string
  ruleIndex?: number
  kind?: string
  level?: string
  baselineState?: string
  suppressions?: { status?: string }[]
  message?: { text?: string; id?: string; arguments?: string[] }
  locations?: {
    physicalLocation?: {
      artifactLocation?: { uri?: string; index?: number }
      region?: { startLine?: number; startColumn?: number }
    }
  }[]
}

interface SarifRun {
  tool?: { driver?: { name?: string; rules?: SarifRule[] } }
  invocations?: { executionSuccessful?: boolean }[]
  artifacts?: { location?: { uri?: string } }[]
  results?: SarifResult[]
}

/** Tallies a log, or says what is wrong with it. */
export function addSarif(tally: DiagnosticTally, text: string): string | undefined {
  const log = parseObject<{ runs?: SarifRun[] }>(text)
  if (!log) return "is not valid JSON"
  if (!Array.isArray(log.runs) || log.runs.length === 0) return "is JSON, but has no `runs` as SARIF does"
  // A tool that found nothing gives an empty list. One that could not look gives none.
  if (!log.runs.every((run) => Array.isArray(run?.results))) return "has a run with no list of `results`"
  try {
    for (const run of log.runs) addRun(tally, run)
    const failed = log.runs.some(({ invocations }) => invocations?.some((each) => each.executionSuccessful === false))
    return failed ? "says that its tool did not run to the end" : undefined
  } catch {
    return "has a result that is not as SARIF 2.1 describes"
  }
}

function addRun(tally: DiagnosticTally, { tool, artifacts, results = [] }: SarifRun): void {
  const rules = tool?.driver?.rules ?? []
  const byId = new Map(rules.map((rule) => [rule.id, rule]))
  for (const result of results) {
    const rule = byId.get(result.ruleId) ?? rules[result.ruleIndex ?? -1]
    const severity = result.level ?? rule?.defaultConfiguration?.level ?? "warning"
    const isSuppressed = result.suppressions?.some(({ status = "accepted" }) => status === "accepted")
    const isGone = result.baselineState === "absent"
    if ((result.kind ?? "fail") !== "fail" || severity === "none" || isSuppressed || isGone) continue
    const { artifactLocation: artifact, region } = result.locations?.[0]?.physicalLocation ?? {}
    const { text, id = "", arguments: given } = result.message ?? {}
    const message = text ?? rule?.messageStrings?.[id]?.text ?? id
    tally.add(String(tool?.driver?.name ?? "the scanner").slice(0, 40), {
      severity,
      code: result.ruleId ?? rule?.id,
      message: message.replace(/\{(\d+)\}/g, (all, at) => given?.[at] ?? all),
      file: pathOf(artifact?.uri ?? artifacts?.[artifact?.index ?? -1]?.location?.uri),
      line: region?.startLine?.toString(),
      column: region?.startColumn?.toString(),
    })
  }
}

function pathOf(uri: string | undefined): string | undefined {
  // Tools are careless about escaping, so a lone percent sign stays as it is.
  return uri?.replace(/^file:\/\/(\/(?=[A-Za-z]:))?/, "").replace(/(%[\da-f]{2})+/gi, (run) => unescaped(run))
}

function unescaped(run: string): string {
  return Buffer.from(run.replaceAll("%", ""), "hex").toString()
}
