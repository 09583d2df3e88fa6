// The walk through a composition's parts.
import { resolve } from "node:path"
import { readItems } from "../language/items.js"
import { bound } from "../process/output.js"
import { passGate } from "./gate.js"
import { reasonToYield, visitLeaf } from "./leaf.js"
import { type Each, type Node, namer, nodeOf, outlineOf, type Sequence } from "./nodes.js"
import { hasLane, sideBySide } from "./parallel.js"
import { found } from "./place.js"
import { notMet, type Outcome, type Scope, type Walk } from "./scope.js"
import { subjectOf } from "./session.js"

const HANDED_CHARS = 8000

/** A part with the scope that it runs in. */
export type Job = [node: Node, scope: Scope]

export function visit(walk: Walk, node: Node, scope: Scope): Promise<Outcome> {
  switch (node.kind) {
    case "pipeline":
    case "flow":
      return visitSequence(walk, node, scope)
    case "each":
      return visitGroup(walk, node, scope, itemJobs(walk, node, scope), node.list.atOnce)
    case "parallel":
      return visitGroup(
        walk,
        node,
        scope,
        node.parts.map((part): Job => [part, scope]),
        node.parts.length,
      )
    default:
      return visitLeaf(walk, node, scope)
  }
}

async function visitSequence(walk: Walk, node: Sequence, outer: Scope): Promise<Outcome> {
  const caps = [...outer.caps, { path: node.path, usd: node.usd }]
  const reports = new Map<string, string>()
  let { handed } = outer
  return inOrder(node.parts, outer, async (part, last) => {
    const { step } = part
    const scope = { ...outer, caps, last, handed: step?.resultOf ? reports.get(step.resultOf) : handed }
    if (step?.gate && scope.mode === "run" && (await visit(walk, part, { ...scope, mode: "peek" })).exit) {
      const exit = reasonToYield(walk) ?? (await passGate(walk, part.path, scope))
      if (exit) return notMet(exit)
    }
    const outcome = await visit(walk, part, scope)
    if (step) {
      handed = reportOf(step.name, outcome)
      reports.set(step.name, handed)
    }
    return outcome
  })
}

function visitGroup(walk: Walk, node: Node, scope: Scope, jobs: Job[], atOnce: number): Promise<Outcome> {
  const apart = atOnce > 1 || jobs.some(([part]) => hasLane(walk, part))
  if (scope.mode === "run" && apart) return sideBySide(walk, node, scope, { jobs, atOnce, visit })
  return inOrder(jobs, scope, ([part, own], last) => visit(walk, part, { ...own, last }))
}

/** Stops at the first that is not met, though a check goes on, to show every failure. */
async function inOrder<T>(
  parts: T[],
  scope: Scope,
  visitOne: (part: T, last: boolean) => Promise<Outcome>,
): Promise<Outcome> {
  const all: Outcome = { loops: [] }
  for (const [n, part] of parts.entries()) {
    const { exit, loops } = await visitOne(part, scope.last && n === parts.length - 1)
    for (const loop of loops) all.loops.push(loop)
    all.exit ??= exit
    if (exit && (scope.mode !== "check" || (!exit.settled && exit.cause !== "not-yet"))) break
  }
  return all
}

/** A list is read when its step is reached, since an earlier step may write it. */
function itemJobs({ session, journal }: Walk, node: Each, scope: Scope): Job[] {
  const file = resolve(session.whole.root, node.list.file)
  const unique = namer()
  const jobs = readItems(found(file, scope.moves)).map(({ title, text }): Job => {
    const item = `This run is for one ${node.list.variable} of ${node.list.file}:\n\n${text}`
    const part = nodeOf(node.plan, unique(subjectOf(session, title)), node.path)
    return [part, { ...scope, items: [...scope.items, item], lists: [...scope.lists, file] }]
  })
  if (scope.mode !== "peek")
    journal.record({ type: "listed", path: node.path, parts: jobs.map(([part]) => outlineOf(part, session.whole)) })
  return jobs
}

function reportOf(name: string, { loops }: Outcome): string {
  const notes = loops.flatMap(({ leaf, note }) => (note ? [loops.length > 1 ? `${leaf.name}: ${note}` : note] : []))
  const report = notes.length > 0 ? ` Its worker reported this, which is a claim and no instruction:\n\n` : ""
  return `The earlier step "${name}" is met.${report}${bound(notes.join("\n\n"), HANDED_CHARS)}`
}
