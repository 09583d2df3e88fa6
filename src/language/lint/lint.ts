import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { basename, resolve } from "node:path"
import { readScorecard } from "../../checks/scorecard.js"
import { findSkill } from "../../checks/skill.js"
import { LoopError } from "../../errors.js"
import { templateProblem } from "../../git/message.js"
import { isJudgedCheck, isShellCheck } from "../../plan/checks.js"
import type { LoopSpec } from "../../plan/functions.js"
import type { FlowStep, LoopPlan, Plan } from "../../plan/plan.js"
import { fillingProblems, forFirstItems } from "../lists/preview.js"
import { readList } from "../lists/read.js"
import { partsOf } from "../parts.js"
import { lintCommand } from "./commands.js"
import type { LintFinding } from "./finding.js"
import { lintServices } from "./services.js"

const MAX_ITEM_FINDINGS = 10

/** The usual mistakes in a plan. It looks at files and at PATH, and runs nothing. */
export function lint({ root, plan }: Pick<LoopSpec, "root" | "plan">, env: NodeJS.ProcessEnv): LintFinding[] {
  const findings: LintFinding[] = plan.warnings.map((problem) => ({ rule: "no-effect", level: "warning", problem }))
  const bad = templateProblem(plan)
  if (bad) findings.push({ rule: "bad-message", level: "error", problem: bad.problem, suggestion: bad.next })
  const earlier: string[] = []
  const filled = [...partsOf(forFirstItems(root, plan))]
  for (const [n, part] of [...partsOf(plan)].entries()) {
    const files = { root, earlier }
    const { loop } = filled[n] as { loop: LoopPlan }
    const found =
      "loop" in part
        ? [...lintChecks(loop, root, env), ...lintFiles(loop, files, env), ...lintBar(part.loop, plan)]
        : lintList(part.step, files)
    for (const finding of found) findings.push(part.where ? { ...finding, where: part.where } : finding)
    if ("loop" in part) earlier.push(JSON.stringify([part.loop.goal, part.loop.checks]))
  }
  return findings
}

function lintChecks(loop: LoopPlan, root: string, env: NodeJS.ProcessEnv): LintFinding[] {
  const cwd = resolve(root, loop.workspace)
  const around = lintServices(loop, { root, cwd, env })
  const context = { cwd, env: around.env }
  const checks = [...loop.checks.filter(isShellCheck), ...loop.hooks.map(({ check }) => check)]
  return [...around.findings, ...checks.flatMap((check) => lintCommand(check, context))]
}

interface FilesSoFar {
  root: string
  /** What is asked of each part that runs before this one. With none, a file that it needs must be there now. */
  earlier: string[]
}

function lintFiles(loop: LoopPlan, context: FilesSoFar, env: NodeJS.ProcessEnv): LintFinding[] {
  const places = { root: context.root, workspace: resolve(context.root, loop.workspace), home: env.HOME ?? homedir() }
  const rubrics = loop.checks.flatMap((check) => (check.kind === "skill" && !check.bar ? [check.skill] : []))
  const skills = [...new Set([...rubrics, ...loop.context.skills])].filter((name) => !findSkill(name, places))
  const prompts = [loop.goal, loop.worker.prompt, loop.judges.prompt]
  return [
    ...skills.map(
      (name): LintFinding => ({
        rule: "missing-skill",
        level: "error",
        problem: `There is no skill "${name}" in .claude/skills or .agents/skills, here or in the home folder.`,
        suggestion: rubrics.includes(name)
          ? "Write its SKILL.md, or give the rubric in a `the bar:` line under the check."
          : "Install it, or take it out of `use skills:`.",
      }),
    ),
    ...loop.checks.flatMap((check) => (check.kind === "scorecard" ? lintFile(check.file, context, readScorecard) : [])),
    ...prompts.flatMap((prompt) => (prompt && "file" in prompt ? lintFile(prompt.file, context) : [])),
    ...lintFile(loop.context.planFile, context),
  ]
}

function lintList(step: FlowStep, files: FilesSoFar): LintFinding[] {
  const unfilled = fillingProblems(files.root, step).slice(0, MAX_ITEM_FINDINGS)
  return [
    ...lintFile(step.forEach?.file || undefined, files, readList),
    ...unfilled.map(
      ({ code, problem, next }): LintFinding => ({ rule: code, level: "error", problem, suggestion: next }),
    ),
  ]
}

function lintFile(
  file: string | undefined,
  { root, earlier }: FilesSoFar,
  read?: (path: string) => unknown,
): LintFinding[] {
  if (file === undefined) return []
  const isFirst = earlier.length === 0
  if (!existsSync(resolve(root, file))) {
    if (earlier.some((asked) => asked.includes(basename(file)))) return []
    const suggestion = isFirst ? "Write it, or correct the path." : "Make sure that an earlier part writes it."
    return [
      { rule: "missing-file", level: isFirst ? "error" : "warning", problem: `${file} does not exist.`, suggestion },
    ]
  }
  try {
    read?.(resolve(root, file))
    return []
  } catch (error) {
    if (!(error instanceof LoopError)) throw error
    return [{ rule: error.code, level: isFirst ? "error" : "warning", problem: error.problem, suggestion: error.next }]
  }
}

function lintBar(loop: LoopPlan, whole: Plan): LintFinding[] {
  const { checks, judges, hooks, limits } = loop
  const findings: LintFinding[] = []
  const warn = (rule: string, problem: string, suggestion: string): void => {
    findings.push({ rule, level: "warning", problem, suggestion })
  }
  const onlyPeople = checks.every(({ kind }) => kind === "human")
  if (whole.schedule && onlyPeople && checks.length > 0 && !judges.goal) {
    warn(
      "human-only-schedule",
      "This loop runs on a schedule, but only a human can pass it, so each scheduled run ends waiting.",
      "Add a command check or `judged by`, or set `schedule: manual`.",
    )
  }
  if (onlyPeople && loop.cycle.act && !judges.prompt) {
    warn(
      "nothing-measurable",
      "Nothing measurable backs this goal: whether it is met is left to opinion.",
      'Add a test, a command, `"CMD" reports at most X` or a rubric after `done when`.',
    )
  }
  if (judges.attach.length > 0 && !judges.goal && !judges.auditor && !checks.some(isJudgedCheck)) {
    warn("no-judges", "Files are shown to the judges, but no check is put to judges.", "Add `judged by claude`.")
  }
  const happens = { commit: (whole.git?.commit ?? "never") !== "never", push: whole.git?.push === true }
  for (const step of ["commit", "push"] as const) {
    if (happens[step] || !hooks.some(({ at }) => at === step)) continue
    warn(
      "idle-hook",
      `The \`on ${step}:\` hook never runs, as this loop makes no ${step}.`,
      "Ask for one under `git:`.",
    )
  }
  if (limits.rounds === null && limits.usd === null && (whole.kind === "loop" || whole.usd === null)) {
    warn("no-limit", "Neither rounds nor cost are limited.", "Set one of them, as in `limits: $20`.")
  }
  return findings
}
