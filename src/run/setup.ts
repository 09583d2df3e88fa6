import { isUtf8 } from "node:buffer"
import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { resolve } from "node:path"
import { PROFILES } from "../agents/acp/program.js"
import { defaultAgent } from "../agents/adapters.js"
import type { AgentNeeds } from "../agents/agent.js"
import { verifyAllowance } from "../agents/allowance.js"
import { commandScripts, judgeScripts } from "../checks/judge/scripts.js"
import { preflightCheck, preflightLine } from "../checks/preflight.js"
import { readScorecard } from "../checks/scorecard.js"
import { findSkill } from "../checks/skill.js"
import { LoopError } from "../errors.js"
import { verifyNotify } from "../notify/notify.js"
import { describeCheck, isJudgedCheck, isShellCheck, mayRunTests } from "../plan/checks.js"
import { isJudgedByDefault } from "../plan/default-judge.js"
import type { LoopSpec } from "../plan/functions.js"
import type { JudgedCheck, JudgeRef, LoopPlan, NotifyPlan, PromptRef } from "../plan/plan.js"
import { judgingAgents, namedJudges } from "../plan/settings/judges.js"
import { commandsAround } from "../plan/settings/services.js"
import { workersOf, workingAgents } from "../plan/settings/worker.js"
import { isFolder } from "../state/files.js"
import { realFolder } from "../state/paths.js"
import { inTree } from "../workspace/names.js"
import { treeTop } from "../workspace/repository.js"
import { sandboxRefusal } from "../workspace/sandbox.js"
import { envFilesOf, readVariables, type Variables } from "../workspace/variables.js"
import { type ListedAgent, listedAgent } from "./listed.js"
import type { StartOptions } from "./options.js"
import { type Judge, judgeOf, numbered } from "./panel.js"

/** A loop whose programs and files have all been found. */
export interface Setup extends LoopSpec<LoopPlan> {
  env: NodeJS.ProcessEnv
  /** What the loop adds to `env` for its agents, checks and services. */
  variables: Variables
  /** Absolute. */
  workspace: string
  /**
   * The agents of `run with`, then those of each `when stalled` line. Empty for a loop that only observes, and for
   * `loop check` on a machine with no agent.
   */
  workers: ListedAgent[][]
  /** Empty: the loop has no judge. */
  panel: Judge[]
  auditor?: Judge
  /** From `rulings by`. */
  arbiter?: Judge
  /** From `tests written first by`. Absent where the run only verifies. */
  testAuthor?: Judge
  /** The panel is asked about the goal once the bar is green, though the loop does not ask for that. */
  judgedByDefault: boolean
  /** The rubric or scorecard file of each judged check that has one. */
  rubrics: Map<JudgedCheck, string>
  /** The worker's skills, by name. */
  skills: Map<string, string>
  /** Absolute paths of the files that make up the bar. */
  sealed: string[]
  /** Where one of those is read from: under `loop check --since`, the baseline's copy. */
  barPath(path: string): string
  warnings: string[]
}

const MAX_TEXT_BYTES = 256 * 1024

/** Finds everything that a run needs, or throws a LoopError. It takes no lock and spends nothing. */
export function prepare(
  spec: LoopSpec<LoopPlan>,
  env: NodeJS.ProcessEnv,
  { checkOnly, part }: StartOptions = {},
): Setup {
  const { plan } = spec
  const root = realFolder(spec.root)
  const workspace = openWorkspace(root, plan)
  const copy = checkOnly?.since?.copy
  const top = copy && treeTop(workspace)
  const [barPath, livePath] = [moved(top, copy), moved(copy, top)]
  const places = { root: barPath(root), workspace: barPath(workspace), home: env.HOME ?? homedir() }
  const works = !checkOnly && (plan.cycle.act || plan.cycle.plan)
  const workers = findWorkers(spec, env, works || checkOnly?.afterWork === true)
  if (works) verifyWorkers(workers, { workspace, env, servers: plan.context.servers })
  // With no work to do, those that are missing are only passed over as judges.
  const ready = works ? workers : workers.map((step) => step.filter((one) => isReady(one, workspace, env)))

  const refusal = works && needsSandbox(plan) ? sandboxRefusal(env) : undefined
  if (refusal) throw refusal

  const seat = (ref: JudgeRef): Judge =>
    judgeOf(ref, spec, ready.flat().length > 0 ? ready : workers, { workspace, env })
  const needsJudge = plan.judges.goal || plan.checks.some(isJudgedCheck)
  const hasDefault = !plan.judges.nobody && ready.flat().some(({ adapter }) => adapter.model)
  const judgedByDefault = hasDefault && isJudgedByDefault(plan)
  const byDefault: JudgeRef[] = needsJudge || hasDefault ? [{}] : []
  const panel = numbered((plan.judges.panel.length > 0 ? plan.judges.panel : byDefault).map(seat))
  const [auditor, arbiter] = [plan.judges.auditor, plan.judges.rulings].map((ref) => ref && seat(ref))
  const testAuthor = works && plan.judges.testsFirst ? seat(plan.judges.testsFirst) : undefined
  const authorRefusal =
    testAuthor?.agents.flat().some(({ adapter }) => !adapter.inProcess) &&
    plan.worker.permissions !== "bypass" &&
    sandboxRefusal(env)
  if (authorRefusal) throw authorRefusal
  if (testAuthor && plan.judges.testsFirst?.unseen) refuseSharedFolder(testAuthor, workers.flat())
  refuseIdleSettings(plan, panel)

  const rubrics = new Map(plan.checks.filter(isJudgedCheck).flatMap((check) => rubricOf(check, places)))
  const skills = new Map(plan.context.skills.map((name) => [name, findSkill(name, places) ?? missingSkill(name)]))
  const prompts = [plan.goal, plan.worker.prompt, plan.judges.prompt].flatMap((ref) =>
    ref && "file" in ref ? [ref.file] : [],
  )
  const named = [...prompts, ...(plan.context.planFile ? [plan.context.planFile] : [])].map((file) =>
    resolve(root, file),
  )
  for (const file of named) readText(barPath(file))
  const knowledge = plan.context.knowledge.flatMap((entry) =>
    [resolve(workspace, entry), resolve(root, entry)].filter(existsSync).slice(0, 1),
  )
  const sources = plan.sources.map((file) => resolve(root, file))

  const shellChecks = [...plan.checks.filter(isShellCheck), ...plan.hooks.map(({ check }) => check)]
  const envFiles = envFilesOf(plan, root, env)
  const variables = readVariables(plan, envFiles.map(barPath), env)
  const start = { cwd: workspace, env: { ...env, ...variables() } }
  if (plan.limits.allowance) {
    const judges = [...panel, auditor, arbiter, testAuthor].flatMap((judge) => judge?.agents ?? [])
    for (const { adapter } of [...(works ? workers : []), ...judges].flat()) verifyAllowance(adapter, start.env)
  }
  const warnings = [
    ...plan.warnings,
    ...shellChecks.flatMap((check) => preflightCheck(check, start)),
    ...commandsAround(plan).flatMap((line) => preflightLine(line, start)),
  ]
  for (const { reviewer } of panel.filter(
    ({ reviewer, agents }) => reviewer && !agents.flat().some(({ adapter }) => adapter.model),
  ))
    warnings.push(`The reviewer "${reviewer}" is a command or a function, so it has no conversation to keep.`)
  verifyNotify(plan.notify, env)
  const guides = [...rubrics.values(), ...skills.values()].map(livePath)
  const sealed = [
    ...new Set([
      ...sources,
      ...named,
      ...envFiles,
      ...guides,
      ...knowledge,
      ...ownScripts(plan, part?.notify ?? plan.notify, root, workspace),
    ]),
  ]
  const agents = { workers, panel, auditor, arbiter, testAuthor, judgedByDefault }
  return { ...spec, ...agents, root, env, variables, workspace, rubrics, skills, sealed, barPath, warnings }
}

/** A function runs in the host's process, where no sandbox could hold it. */
export function needsSandbox({ worker }: LoopPlan): boolean {
  return (
    worker.permissions !== "bypass" && (!worker.agent || workingAgents(worker).some(({ kind }) => kind !== "function"))
  )
}

/** All that may take a turn in this run, in any role. */
export function everyAgent({ workers, panel, auditor, arbiter, testAuthor }: Setup): ListedAgent[] {
  return [...workers, ...[...panel, auditor, arbiter, testAuthor].flatMap((judge) => judge?.agents ?? [])].flat()
}

/**
 * The scripts of judges, and those that `notify` runs with the user's privileges. Only the project's own: a program that
 * is installed elsewhere is out of the worker's reach.
 */
function ownScripts({ judges }: LoopPlan, notify: NotifyPlan[], root: string, workspace: string): string[] {
  const scripts = [
    ...judgingAgents(judges).flatMap((agent) => judgeScripts(agent, workspace)),
    ...notify.flatMap((target) => (target.kind === "command" ? commandScripts(target.command, root) : [])),
  ]
  const folders = scripts.length > 0 ? [root, treeTop(workspace)] : []
  return scripts.filter((path) => folders.some((folder) => inTree(folder, path)) && !path.includes("node_modules"))
}

/** Maps paths under `from` to the same place under `to`, and leaves all others alone. */
function moved(from: string | undefined, to: string | undefined): (path: string) => string {
  return (path) => {
    const name = from && inTree(from, path)
    return to && name !== undefined ? resolve(to, name) : path
  }
}

/** A file that goes into prompts. */
export function readText(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false })
  if (!stats?.isFile())
    throw new LoopError("missing-file", `There is no file ${path}.`, "Create it, or correct its path in the loop.")
  if (stats.size > MAX_TEXT_BYTES) throw tooLarge(path)
  return promptIn(readFileSync(path), path)
}

function tooLarge(path: string): LoopError {
  const next = "Shorten it, and name the rest as a file to look at."
  return new LoopError("file-too-large", `${path} is over 256 kB, which is too much for a prompt.`, next)
}

/** `path` is what messages call it. */
export function promptIn(bytes: Buffer, path: string): string {
  if (bytes.length > MAX_TEXT_BYTES) throw tooLarge(path)
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n").trim()
  if (text === "") throw new LoopError("empty-file", `${path} is empty.`, "Write its text, or take it out of the loop.")
  if (text.includes("\0") || !isUtf8(bytes))
    throw new LoopError("not-text", `${path} is not UTF-8 text.`, "Save it as UTF-8.")
  return text
}

/** What a prompt says before any round: a function stands for itself. */
export function promptSource(
  ref: PromptRef,
  { root, functions, barPath = String }: LoopSpec & Partial<Pick<Setup, "barPath">>,
): string {
  if ("text" in ref) return ref.text
  return "file" in ref ? readText(barPath(resolve(root, ref.file))) : String(functions.prompts[ref.function])
}

/** A config's work tree is made if it is missing, as loop.js does. In a .loop file that is more likely a slip. */
export function openWorkspace(root: string, plan: Pick<LoopPlan, "workspace" | "sources">): string {
  const path = resolve(root, plan.workspace)
  if (!existsSync(root))
    throw new LoopError("missing-root", `There is no project folder ${root}.`, "Create it, or correct `root`.")
  if (!existsSync(path) && !plan.sources.some((file) => file.endsWith(".loop"))) mkdirSync(path, { recursive: true })
  if (isFolder(path)) return realFolder(path)
  throw new LoopError(
    "missing-workspace",
    `The work tree ${path} is not a folder.`,
    "Create it, or correct `workspace` or `target:`.",
  )
}

function findWorkers({ plan, functions }: LoopSpec<LoopPlan>, env: NodeJS.ProcessEnv, works: boolean): ListedAgent[][] {
  const { panel, goal } = plan.judges
  const unnamed = namedJudges(plan.judges).some(({ agent }) => !agent)
  const judgesToo = unnamed || (panel.length === 0 && (goal || plan.checks.some(isJudgedCheck)))
  // With no work to do, an agent that the loop does not name is not paid to judge unless the bar needs a judge.
  if (!plan.worker.agent && !works && !judgesToo) return []
  return workersOf(plan.worker, () => defaultAgent(env)).map((step) => step.map((one) => listedAgent(one, functions)))
}

/** One that is found wanting only when it is needed would be found so in the middle of the night. */
function verifyWorkers(workers: ListedAgent[][], needs: Omit<AgentNeeds, "model">): void {
  for (const [step, agents] of workers.entries()) {
    for (const [place, { adapter, model }] of agents.entries()) {
      try {
        adapter.verify({ ...needs, model })
      } catch (error) {
        if (!(error instanceof LoopError) || step + place === 0) throw error
        const line = step > 0 ? "`when stalled`, which --agent does not replace" : "`or else`"
        throw new LoopError(error.code, `${error.problem} The loop names it after ${line}.`, error.next)
      }
    }
  }
}

function isReady({ adapter }: ListedAgent, workspace: string, env: NodeJS.ProcessEnv): boolean {
  try {
    adapter.verify({ workspace, env, servers: [] })
    return true
  } catch {
    return false
  }
}

/** These programs save every conversation, in a folder that their next turn can read. */
function refuseSharedFolder(author: Judge, workers: ListedAgent[]): void {
  const kinds = author.agents.flat().map(({ agent }) => agent.kind)
  const shared = workers.find(({ agent }) => kinds.includes(agent.kind) && Object.hasOwn(PROFILES, agent.kind))
  if (!shared) return
  throw new LoopError(
    "tests-not-unseen",
    `${shared.adapter.name} saves each conversation, so as the worker it could read the unseen tests that it wrote.`,
    "Have another program write them, or leave out `unseen`.",
  )
}

function refuseIdleSettings({ judges, keepBest, checks, cycle }: LoopPlan, panel: Judge[]): void {
  if (judges.testsFirst && !(cycle.act && checks.some(mayRunTests))) {
    throw new LoopError(
      "tests-never-run",
      "Tests are to be written first, but this loop has no worker, or no check that would run them.",
      'Add a check such as `done when "npm test" passes`, or remove `tests written first by`.',
    )
  }
  if (panel.length === 0 && !judges.auditor && (judges.everyRound || judges.attach.length > 0)) {
    throw new LoopError(
      "no-judge",
      "This loop has settings for its judges, but no judge.",
      "Name one with `judged by` or `judges.panel`, or remove them.",
    )
  }
  if (keepBest && checks.every(({ kind }) => kind === "human")) {
    throw new LoopError(
      "nothing-to-keep",
      "`keep the best` has nothing to compare rounds by.",
      "Add a check, a metric or a score, or remove it.",
    )
  }
}

function rubricOf(check: JudgedCheck, places: Parameters<typeof findSkill>[1]): [JudgedCheck, string][] {
  if (check.kind === "scorecard") {
    const path = resolve(places.root, check.file)
    readScorecard(path)
    return [[check, path]]
  }
  const path = findSkill(check.skill, places)
  if (!path)
    return check.bar ? [] : missingSkill(check.skill, ` Or give ${describeCheck(check)} a line \`the bar: …\`.`)
  readText(path)
  return [[check, path]]
}

function missingSkill(name: string, more = ""): never {
  throw new LoopError(
    "missing-skill",
    `There is no skill "${name}".`,
    `Create .claude/skills/${name}/SKILL.md, or name the file by its path.${more}`,
  )
}
