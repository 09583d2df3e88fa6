// One loop of a composition.
import { homedir } from "node:os"
import { basename, resolve } from "node:path"
import { findSkill } from "../checks/skill.js"
import { barOf } from "../core/bar.js"
import type { Exit } from "../core/results.js"
import { hashOf } from "../plan/hash.js"
import { bound } from "../process/output.js"
import { CANCELLED } from "../run/drive.js"
import { promptSource } from "../run/setup.js"
import { own } from "../state/composition.js"
import type { LoopEvent } from "../state/events.js"
import { LOOP_FOLD } from "../state/fold.js"
import { archiveHistory } from "../state/identity.js"
import { readJournal } from "../state/journal.js"
import { loopDir } from "../state/paths.js"
import { digestOf } from "../state/subject.js"
import { type Leaf, loopName } from "./nodes.js"
import { movedEnv, place } from "./place.js"
import { about, notMet, type Outcome, type Scope, type Walk } from "./scope.js"
import { commitMessage, isMet, runChild } from "./session.js"

const NOTE_CHARS = 2000

export const OUTDATED: Exit = {
  settled: false,
  cause: "yield",
  reason: "The loop's file changed during the run. Run it again to use the new one.",
}
const PENDING: Exit = { settled: false, cause: "yield", reason: "The rounds asked for in this run are done." }

export async function visitLeaf(walk: Walk, leaf: Leaf, scope: Scope): Promise<Outcome> {
  const { journal } = walk
  const { path } = leaf
  const demand = demandOf(walk, leaf, scope)
  const mark = own(journal.state.met, path)
  const met = mark?.demand === demand
  const passed = (note = mark?.note ?? ""): Outcome => ({ loops: [{ leaf, note }] })
  if (scope.mode === "peek") return met ? passed() : notMet(PENDING)
  if (scope.mode === "recheck") return (met && (await recheck(walk, leaf, scope))) || passed()
  if (scope.mode === "run" && met) return passed()
  if (scope.mode === "run" && mark) journal.record({ type: "unmet", path, gates: [] })

  const exit = await runLoop(walk, leaf, scope, { checkOnly: scope.mode === "check" })
  if (!isMet(exit)) return notMet(about(path, exit))
  if (scope.mode === "check") return passed()
  const note = bound(readJournal(dirOf(walk, leaf), LOOP_FOLD).state.note ?? "", NOTE_CHARS)
  if (!scope.aside) await commitPart(walk, path)
  journal.record({ type: "met", path, demand, note })
  return passed(note)
}

export interface LoopOptions {
  checkOnly: boolean
  /** What its history is about, beside the items that it is run for. A new subject starts a new history. */
  subject?: unknown
  context?: string
  /** Function checks of our own. */
  checks?: Walk["session"]["whole"]["functions"]["checks"]
}

export async function runLoop(walk: Walk, leaf: Leaf, scope: Scope, options: LoopOptions): Promise<Exit> {
  const { session, journal } = walk
  const { whole } = session
  const { path } = leaf
  if (session.signal.aborted) return CANCELLED
  if (walk.outdated()) return OUTDATED
  const dir = dirOf(walk, leaf)
  const subject = hashOf([scope.items, options.subject])
  const entered = own(journal.state.entered, path) === subject
  if (!options.checkOnly) {
    const held = entered ? undefined : reasonToYield(walk)
    if (held) return held
    walk.mail.sort(dir)
  }
  if (!entered) {
    archiveHistory(dir)
    journal.record({ type: "entered", path, subject })
  }
  const { plan, sealed } = place(whole, leaf.plan, scope.moves, scope.lists)
  const functions = { ...whole.functions, checks: { ...whole.functions.checks, ...options.checks } }
  const context = [...scope.items, scope.handed, options.context].filter(Boolean).join("\n\n") || undefined
  const spec = { root: whole.root, name: loopName(whole.name, leaf), plan: { ...plan, warnings: [] }, functions }
  const exit = await runChild(session, spec, {
    ...{ path, aside: scope.aside, env: movedEnv(session.env, scope.moves), passes: newsOnly(walk) },
    checkOnly: options.checkOnly ? (session.options.checkOnly ?? { afterWork: true }) : undefined,
    part: {
      parent: basename(session.dir),
      holdsTree: !scope.aside,
      budget: walk.budget(scope.caps),
      sealed,
      context,
      notify: whole.plan.notify,
    },
  })
  return walk.outdated() ? OUTDATED : exit
}

export function dirOf({ session: { whole, env } }: Walk, leaf: Leaf): string {
  return loopDir(whole.root, loopName(whole.name, leaf), env)
}

/** Why no further part may begin in this run. */
export function reasonToYield({ session }: Walk): Exit | undefined {
  if (session.roundsLeft <= 0) return PENDING
  return Date.now() >= session.deadline ? ({ ...PENDING, reason: "The deadline has passed." } as Exit) : undefined
}

/** Under `commit each story` or `each cycle`. */
export async function commitPart({ session }: Walk, path: string): Promise<void> {
  const { git } = session
  if (git && ["story", "cycle"].includes(git.setup.plan.commit))
    await git.commitSoFar(commitMessage(session, path, "This part is met."))
}

/** A part that no longer holds loses its mark. A person is not asked again about the very tree that they let pass. */
async function recheck(walk: Walk, leaf: Leaf, scope: Scope): Promise<Outcome | undefined> {
  const { plan, path } = leaf
  const { human } = barOf(plan)
  if (walk.unchanged && human.length > 0) return undefined
  const exit = await runLoop(walk, leaf, scope, { checkOnly: true })
  if (isMet(exit)) return undefined
  if (!exit.settled && exit.cause !== "not-yet") return notMet(about(path, exit))
  walk.session.warn(`${path} was met, but that no longer holds. It reopens.`)
  walk.journal.record({ type: "unmet", path, gates: [] })
  return undefined
}

/** What the part was asked. Its limits and its worker may change without its being done again. */
function demandOf({ session: { whole, env } }: Walk, { plan }: Leaf, { items }: Scope): string {
  const { goal, checks, judges, hooks, workspace, cycle, also } = plan
  const functions = checks.map((check) => check.kind === "function" && String(whole.functions.checks[check.name]))
  const places = { root: whole.root, workspace: resolve(whole.root, workspace), home: env.HOME ?? homedir() }
  const rubrics = checks.flatMap((check) => {
    if (check.kind === "scorecard") return resolve(whole.root, check.file)
    return (check.kind === "skill" && findSkill(check.skill, places)) || []
  })
  const bar = [checks, functions, rubrics.map(digestOf), judges, judges.prompt && promptSource(judges.prompt, whole)]
  return hashOf([promptSource(goal, whole), bar, hooks, workspace, cycle.whenPasses, also, items])
}

/** Every part starts by saying the same about the machine and the bar. */
function newsOnly({ warned }: Walk): (event: LoopEvent) => boolean {
  let starting = true
  return (event) => {
    starting &&= event.type === "warning"
    if (!starting || event.type !== "warning") return true
    return !warned.has(event.message) && Boolean(warned.add(event.message))
  }
}
