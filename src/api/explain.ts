// A loop read back in plain English, without running it.
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { barFiles } from "../bar/classify.js"
import { explain, render } from "../language/explain.js"
import { partsOf } from "../language/parts.js"
import type { LoopSpec } from "../plan/functions.js"
import { hashOf } from "../plan/hash.js"
import type { LoopPlan, Plan } from "../plan/plan.js"
import { printable } from "../process/output.js"
import { createRedactor } from "../process/redact.js"

export interface LoopExplanation {
  kind: Plan["kind"]
  text: string
  /** The most that it can cost; null with no cap. */
  maxUsd: number | null
  /** The files that count as its bar. */
  barFiles: string[]
}

export async function explainLoop({ root, plan }: LoopSpec, env: NodeJS.ProcessEnv): Promise<LoopExplanation> {
  // Parts often have the same checks, and each look reads the whole tree.
  const keyOf = ({ workspace, checks, hooks, protect, mayChange }: LoopPlan): string =>
    hashOf([workspace, checks, hooks, protect, mayChange])
  const found = new Map<string, string[]>()
  for (const part of partsOf(plan)) {
    if (!("loop" in part) || found.has(keyOf(part.loop))) continue
    const workspace = resolve(root, part.loop.workspace)
    found.set(keyOf(part.loop), existsSync(workspace) ? await barFiles(part.loop, workspace) : [])
  }
  const { passages, maxUsd } = explain(plan, (loop) => found.get(keyOf(loop)) ?? [])
  const text = printable(createRedactor(env).text(render(passages).join("\n")))
  return { kind: plan.kind, text, maxUsd, barFiles: [...new Set([...found.values()].flat())].sort() }
}
