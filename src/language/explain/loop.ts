// One loop in plain English.
import { isJudgedCheck } from "../../plan/checks.js"
import { formatDuration } from "../../plan/duration.js"
import type { Action, Check, Hook, LoopPlan, SandboxPlan } from "../../plan/plan.js"
import { about, agentOf, all, counted, dollars, judgeOf, type Passage, promptOf } from "./wording.js"

const FILES_SHOWN = 12

export function explainLoop(loop: LoopPlan, barFiles: string[]): Passage[] {
  const bar = [...loop.checks.map(checkOf), ...(loop.judges.goal ? ["the judges agree that the goal is met"] : [])]
  const more = barFiles.length - FILES_SHOWN
  const files = [...barFiles.slice(0, FILES_SHOWN), ...(more > 0 ? [`and ${more} more (--json lists them all)`] : [])]
  return [
    `Goal: ${promptOf(loop.goal)}`,
    { lead: bar.length === 1 ? "It is met when:" : "It is met when all of these hold:", under: bar },
    ...judges(loop),
    ...worker(loop),
    ...gates(loop),
    ...rounds(loop),
    ...(loop.sandbox ? sandbox(loop.sandbox) : []),
    ...limits(loop),
    ...(files.length > 0
      ? [{ lead: "These files count as the bar, so changing them cannot turn a check green:", under: files }]
      : []),
  ]
}

function checkOf(check: Check): string {
  switch (check.kind) {
    case "command":
      return `\`${check.command}\` exits 0${check.expect === "nothing" ? " and prints nothing" : ""}${repeats(check)}`
    case "test":
      return `the test "${check.test}" runs and passes${repeats(check)}${check.runWith ? `, by \`${check.runWith}\`` : ""}`
    case "metric": {
      const median = check.runs > 1 ? `, as the median of ${check.runs} runs` : ""
      return `\`${check.command}\` prints a number that is ${check.bound} ${check.target}${median}`
    }
    case "function":
      return `the function ${check.name} says so`
    case "human":
      return `a person confirms "${check.text}", once all else has passed`
    case "skill": {
      const subject = check.on === "trajectory" ? "how the work was done" : "the work"
      const demand =
        check.minScore === undefined ? `approve ${subject}` : `score ${subject} ${outOfTen(check.minScore)}`
      return `${voters(check.votes)} ${demand} under the rubric "${check.skill}"${check.bar ? ` (${check.bar})` : ""}`
    }
    case "scorecard":
      return `${voters(check.votes)} score every row of ${check.file} ${outOfTen(check.minScore)}`
  }
}

function repeats({ times, unseen }: { times: number; unseen: boolean }): string {
  return `${times > 1 ? `, ${times} times in a row` : ""}${unseen ? " (the worker never sees this check)" : ""}`
}

function voters(votes: number | undefined): string {
  return votes === undefined || votes === 1 ? "the judges" : `most of ${votes} judges`
}

function outOfTen(score: number): string {
  return `${score} or more out of 10`
}

function judges({ judges, checks, worker }: LoopPlan): string[] {
  const audit = judges.auditor ? [`When all else has passed, ${judgeOf(judges.auditor)} audits the result.`] : []
  if (!judges.goal && !checks.some(isJudgedCheck)) return audit
  const panel = judges.panel.length > 0 ? judges.panel : [{ model: worker.fastModel }]
  const needed = { all: "all", majority: "more than half", any: "one" }[judges.rule]
  const names = all(panel.map(judgeOf))
  return [
    panel.length === 1 ? `The judge is ${names}.` : `The judges are ${names}; ${needed} of them must say yes.`,
    ...(judges.everyRound ? ["Judges are asked every round, even while a check is red."] : []),
    ...about(judges.attach, (globs) => `Judges are shown ${globs}.`),
    ...audit,
  ]
}

function worker({ worker, cycle, context, workspace, ...loop }: LoopPlan): string[] {
  const place = workspace === "." ? "the project folder" : workspace
  if (!cycle.act && !cycle.plan) return [`There is no worker: the bar is only run, in ${place}.`]
  const may = { auto: "may write only there", read: "cannot change it", bypass: "has no sandbox" }
  const who = agentOf(worker.agent, "the first installed of Claude Code and Codex", worker.model)
  return [
    `The worker is ${who}. It works in ${place}, and ${may[cycle.act ? worker.permissions : "read"]}.`,
    ...(worker.prompt ? [`It is told: ${promptOf(worker.prompt)}`] : []),
    ...(context.planFile ? [`It follows the plan in ${context.planFile}.`] : []),
    ...(cycle.plan || worker.planModel
      ? [`It plans first${worker.planModel ? `, using ${worker.planModel}` : ""}.`]
      : []),
    ...about(context.lookAt, (list) => `It is pointed to ${list}.`),
    ...about(context.examples, (list) => `It takes ${list} as examples.`),
    ...about(context.knowledge, (list) => `It may read, but not change, ${list}.`),
    ...about(context.skills, (list) => `Its skills: ${list}.`),
    ...about(context.servers, (list) => `Its MCP servers: ${list}.`),
    ...(context.memoryFile ? [`Lessons are read from ${context.memoryFile}, and added to it at the end.`] : []),
    ...about(loop.protect, (list) => `It may never change ${list}.`),
    ...about(loop.mayChange, (list) => `It may change ${list} without a ruling.`),
    ...about(loop.mayWrite, (list) => `It may also write to ${list}.`),
    ...about(loop.mayUse ?? [], (list) => `It may use ${list}, and so may the checks and the judges.`),
    ...(loop.unconfinedChecks ? ["Checks, hooks and set-up run its code unconfined, with all your privileges."] : []),
    ...about(loop.hide, (list) => `It cannot see ${list}.`),
  ]
}

function gates({ gates }: LoopPlan): string[] {
  return [
    ...about(gates.approveBefore, (list) => `No work starts until a person approves ${list}.`),
    ...(gates.approvePlan ? ["A person approves the plan before the worker acts."] : []),
    ...about(gates.allow, (list) => `Allowed without asking: ${list}.`),
    ...about(gates.askBefore, (list) => `The worker must stop and ask before ${list}.`),
  ]
}

const HOOK_TIMES: Record<Hook["at"], string> = {
  "before-cycle": "Before each round",
  "after-plan": "After planning",
  "after-act": "After the worker's turn",
  "after-observe": "After the checks",
  commit: "Before a commit",
  push: "Before a push",
  stop: "Before stopping",
}

function rounds({ cycle, hooks, keepBest, also }: LoopPlan): string[] {
  const on = (event: string, actions: Action[]): string[] =>
    actions.length > 0 ? [`When ${event}, it ${actions.map(actionOf).join(", then ")}.`] : []
  return [
    ...hooks.map(({ at, check }) => `${HOOK_TIMES[at]}, it goes on only if ${checkOf(check)}.`),
    ...on("a round fails", cycle.whenFails),
    ...on("the worker is blocked", cycle.whenBlocked),
    ...on("a round passes", cycle.whenPasses),
    ...(keepBest ? ["A round that makes things worse is rolled back."] : []),
    ...about(also, (list) => `Finishing passes, each rolled back if it breaks the bar: ${list}.`),
  ]
}

function actionOf(action: Action): string {
  if (action.do === "reflect") return action.on ? `reflects on ${action.on}` : "reflects"
  if (action.do === "stop") return action.warn ? `stops with the warning "${action.warn}"` : "stops"
  return { plan: "plans again", act: "acts again", observe: "runs the checks", ask: "asks a person" }[action.do]
}

function sandbox({ egress, cpus, memoryBytes, timeMs, cannotReach }: SandboxPlan): string[] {
  const caps = [
    ...(cpus ? [counted(cpus, "core")] : []),
    ...(memoryBytes ? [`${Math.round(memoryBytes / 2 ** 20)} MB of memory`] : []),
    ...(timeMs ? [formatDuration(timeMs)] : []),
  ]
  return [
    ...(egress ? [egress.length > 0 ? `Commands can reach only ${all(egress)}.` : "Commands have no network."] : []),
    ...about(caps, (list) => `Commands are held to ${list}.`),
    ...about(cannotReach, (list) => `Commands cannot reach ${list}.`),
  ]
}

function limits({ limits, roundsWarning }: LoopPlan): string[] {
  const warning = roundsWarning ? ` (warning "${roundsWarning}")` : ""
  const ends = [
    ...(limits.rounds === null ? [] : [`after ${counted(limits.rounds, "round")}${warning}`]),
    ...(limits.usd === null ? [] : [`on spending ${dollars(limits.usd)}`]),
    ...(limits.stall === null ? [] : [`after ${counted(limits.stall, "round")} in a row without progress`]),
  ]
  const span = (ms: number | null): string => (ms === null ? "any time" : formatDuration(ms))
  return [
    ends.length > 0 ? `It gives up ${ends.join(", or ")}.` : "It never gives up by itself.",
    `An agent's turn may take ${span(limits.timeoutMs)}, and a check ${span(limits.checkTimeoutMs)}.`,
  ]
}
