// A loop's plan for one item: the fields filled into its goal, checks, services and branch.
import { fenced } from "../../agents/markdown.js"
import { LoopError } from "../../errors.js"
import { type AgentRef, withAgents } from "../../plan/agents.js"
import type { Check } from "../../plan/checks.js"
import { type BoundItem, fieldIn, fillText } from "../../plan/item.js"
import type { LoopPlan, PromptRef } from "../../plan/plan.js"
import { fillCommand } from "./fill-command.js"

/** `items` are those of every `for each` around the loop, outermost first. Fill a plan once only: values are not templates. */
export function fillLoop(plan: LoopPlan, items: readonly BoundItem[]): LoopPlan {
  if (items.length === 0) return plan
  refuseMisplaced(plan, items)
  // Text of several lines could pass for the sections of the prompt that it is put in.
  const prose = (text: string): string =>
    fillText(text, items, (value, { at, written }) => {
      if (!/[\r\n]/.test(value.trim())) return value.trim()
      return [at > 0 ? "\n\n" : "", fenced(value), at + written.length < text.length ? "\n\n" : ""].join("")
    })
  const withCommand = <T extends { command: string }>(one: T): T => ({
    ...one,
    command: fillCommand(one.command, items),
  })
  const fill = <C extends Check>(check: C): C => {
    if ("command" in check) return { ...check, command: fillCommand(check.command, items) }
    if (check.kind === "test") return { ...check, test: fillText(check.test, items) }
    if (check.kind === "human") return { ...check, text: prose(check.text) }
    if (check.kind === "scorecard") return { ...check, file: fillText(check.file, items) }
    return check.kind === "skill" && check.bar ? { ...check, bar: prose(check.bar) } : check
  }
  const fillAgent = (agent: AgentRef): AgentRef => (agent.kind === "command" ? withCommand(agent) : agent)
  const prompt = (ref: PromptRef): PromptRef => ("text" in ref ? { ...ref, text: prose(ref.text) } : ref)
  const { worker, context, services, needs, environment } = plan
  return {
    ...plan,
    also: plan.also.map(prose),
    context: { ...context, lookAt: context.lookAt.map(prose), examples: context.examples.map(prose) },
    worker: {
      ...withAgents(worker, fillAgent),
      ...(worker.whenStalled && { whenStalled: worker.whenStalled.map((step) => withAgents(step, fillAgent)) }),
      ...(worker.prompt && { prompt: prompt(worker.prompt) }),
    },
    ...(plan.judges.prompt && { judges: { ...plan.judges, prompt: prompt(plan.judges.prompt) } }),
    ...(services && {
      services: services.map((one) => ({
        ...withCommand(one),
        ...(one.ready && { ready: fillCommand(one.ready, items) }),
      })),
    }),
    ...(needs && { needs: needs.map(withCommand) }),
    // A bare dollar sign would name a variable, and so a secret.
    ...(environment && {
      environment: environment.map((entry) => fillText(entry, items, (value) => value.replaceAll("$", "\\$"))),
    }),
    goal: prompt(plan.goal),
    checks: plan.checks.map(fill),
    hooks: plan.hooks.map((hook) => ({ ...hook, check: fill(hook.check) })),
  }
}

/** What a worker may touch, and who judges it, is not for a list to decide. */
function refuseMisplaced(plan: LoopPlan, items: readonly BoundItem[]): void {
  const { protect, work, mayChange, mayWrite, mayUse, hide, sandbox, gates, setUp, context, judges } = plan
  const access = [protect, work, mayChange, mayWrite, mayUse, hide, sandbox, gates]
  const others = [setUp, context.knowledge, context.memoryFile, judges.panel, judges.attach]
  const variables = items.map(({ variable }) => variable)
  const written = fieldIn([access, others], variables)
  if (!written) return
  throw new LoopError(
    "misplaced-field",
    `${written} stands in a setting that is the same for every item, so it would not be filled in.`,
    "Use fields in the goal, checks, hooks, `look at`, `serve`, `needs` and `environment`.",
  )
}
