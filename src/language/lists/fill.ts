// A loop's plan for one item: the fields filled into its goal, checks and branch.
import { fenced } from "../../agents/markdown.js"
import type { Check } from "../../plan/checks.js"
import { type BoundItem, fillBranch, fillText } from "../../plan/item.js"
import type { LoopPlan, PromptRef } from "../../plan/plan.js"
import { fillCommand } from "./fill-command.js"

/** `items` are those of every `for each` around the loop, outermost first. Fill a plan once only: values are not templates. */
export function fillLoop(plan: LoopPlan, items: readonly BoundItem[]): LoopPlan {
  if (items.length === 0) return plan
  // Text of several lines could pass for the sections of the prompt that it is put in.
  const prose = (text: string): string =>
    fillText(text, items, {}, (value, { at, written }) => {
      if (!/[\r\n]/.test(value.trim())) return value.trim()
      return [at > 0 ? "\n\n" : "", fenced(value), at + written.length < text.length ? "\n\n" : ""].join("")
    })
  const fill = <C extends Check>(check: C): C => {
    if ("command" in check) return { ...check, command: fillCommand(check.command, items) }
    if (check.kind === "test") return { ...check, test: fillText(check.test, items) }
    if (check.kind === "human") return { ...check, text: prose(check.text) }
    if (check.kind === "scorecard") return { ...check, file: fillText(check.file, items) }
    return check.kind === "skill" && check.bar ? { ...check, bar: prose(check.bar) } : check
  }
  const prompt = (ref: PromptRef): PromptRef => ("text" in ref ? { ...ref, text: prose(ref.text) } : ref)
  return {
    ...plan,
    goal: prompt(plan.goal),
    checks: plan.checks.map(fill),
    hooks: plan.hooks.map((hook) => ({ ...hook, check: fill(hook.check) })),
    ...(plan.git?.branch && { git: { ...plan.git, branch: fillBranch(plan.git.branch, items) } }),
  }
}
