// Writing a loop and reading it back.
import { dirname } from "node:path"
import { LoopError } from "../api/basics.js"
import { readForAgent } from "../api/delegate.js"
import { pathsFor, propose, saveDraft } from "../api/draft.js"
import { explainLoop } from "../api/explain.js"
import type { Located } from "../api/find.js"
import { type LintFinding, lint as lintSpec } from "../api/lint.js"
import { readOverrides } from "../api/overrides.js"
import { during } from "../api/steps.js"
import { spendText } from "../api/words.js"
import { requireInProject } from "./project.js"
import { inOneLine, quoted } from "./results.js"
import type { ToolInput } from "./tools.js"

const DRAFT_LIMITS = { usd: 2, timeoutMs: 15 * 60_000 }
const MAX_FINDINGS = 20

export async function draft({ goal, file, agent }: ToolInput<"draft">, signal: AbortSignal): Promise<string[]> {
  const paths = pathsFor(goal, file)
  requireInProject(dirname(paths.loop))
  const request = { ...DRAFT_LIMITS, goal, agent: readOverrides({ agent }).agent, signal, env: process.env }
  const warned: string[] = []
  const result = await during("waiting for the agent that studies the project", () =>
    propose({ ...request, emit: (event) => event.type === "warning" && warned.push(event.message) }, paths),
  )
  const spent = `It cost ${spendText(result.usd, result.usdUnknown)}.`
  if (!("draft" in result))
    throw new LoopError(
      "no-draft",
      [`Nothing was written. ${spent}`, ...quoted(result.reason)].join("\n"),
      "Tell the user, or write the .loop file yourself and call `lint`.",
    )
  const { loop, neverMet, notes, warnings } = result.draft
  const endless = neverMet ? ["Nothing could ever meet the goal as it is worded:", ...quoted(neverMet)] : []
  if (!loop) return [`Nothing was written. ${spent}`, ...endless, "Ask the user for a goal that has an end."]
  return [
    `Wrote ${saveDraft(result.draft, paths).join(" and ")}. ${spent}`,
    ...quoted(`${loop.text}\n${loop.scorecard ?? ""}`, 8000),
    ...endless,
    ...(notes ? ["The drafting agent's notes:", ...quoted(notes)] : []),
    ...findingLines(warnings),
    ...warned.flatMap((message) => quoted(`warning: ${message}`, 500)),
    "Show it to the user, and edit it now if need be: once it has run, only they may change it. Then call `start`.",
  ]
}

export async function lint(loop: Located): Promise<string[]> {
  const findings = lintSpec(await readForAgent(loop), process.env)
  return findings.length > 0 ? findingLines(findings) : ["No mistakes found."]
}

export async function explain(loop: Located): Promise<string[]> {
  return [(await explainLoop(await readForAgent(loop), process.env)).text]
}

function findingLines(findings: LintFinding[]): string[] {
  const lines = findings.map(({ level, where, problem, suggestion = "" }) =>
    inOneLine(`${level}: ${where ? `${where}: ` : ""}${problem} ${suggestion}`, 600),
  )
  const errorsFirst = [
    ...lines.filter((line) => line.startsWith("error")),
    ...lines.filter((line) => !line.startsWith("error")),
  ]
  const more = lines.length - MAX_FINDINGS
  return [...errorsFirst.slice(0, MAX_FINDINGS), ...(more > 0 ? [`And ${more} more.`] : [])]
}
