import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { locate, specOf } from "../../api/find.js"
import { createRedactor, printable } from "../../api/text.js"
import { barFiles } from "../../integrity/classify.js"
import { explain, render } from "../../language/explain/explain.js"
import { partsOf } from "../../language/parts.js"
import { hashOf } from "../../plan/hash.js"
import type { LoopPlan } from "../../plan/plan.js"
import type { OneLoopOptions } from "../options.js"
import { printJson, printLines } from "../view/text.js"

export async function run(file: string | undefined, options: OneLoopOptions): Promise<number> {
  const { root, plan } = await specOf(locate(file, options))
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
  const text = printable(createRedactor(process.env).text(render(passages).join("\n")))
  if (options.json)
    printJson({ kind: plan.kind, text, maxUsd, barFiles: [...new Set([...found.values()].flat())].sort() })
  else printLines([text])
  return 0
}
