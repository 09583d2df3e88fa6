// Whether the files are still those that a verdict was about.
import { existsSync } from "node:fs"
import { posix, relative, sep } from "node:path"
import type { Verified } from "../core/composition/events.js"
import type { Subject } from "../core/events.js"
import { ownOutputFiles } from "../process/own-output.js"
import { treeDir } from "../state/paths.js"
import { changedFiles } from "../state/subject.js"
import { inTree } from "../workspace/names.js"
import { isRepository } from "../workspace/repository.js"
import { runGit } from "../workspace/run-git.js"
import { type Change, openSnapshots, type Snapshots, treeTop } from "../workspace/snapshots.js"
import { entryAt } from "../workspace/trees.js"
import type { LoopEvidence } from "./evidence.js"

export interface ComparedTrees {
  /** Relative to the top of the tree; a file of the bar may lie outside it. */
  differences: Change[]
  /** The checked-out commit, if its files are exactly the verified tree. */
  commit?: string
  otherTrees?: { path: string; tree: string }[]
}

type EvidenceWithTree = LoopEvidence & { subject: Subject }

/** A verified tree, with the loop that last saw it. */
interface VerifiedTree {
  tree: string
  latest: EvidenceWithTree
  snapshots: Snapshots
}

/** Compares the files as they are with those on which `loops` were met. Undefined if a work tree is gone. */
export async function compareWithVerdict(
  { tree, trees }: Pick<Verified, "tree" | "trees">,
  loops: LoopEvidence[],
  env: NodeJS.ProcessEnv,
): Promise<ComparedTrees | undefined> {
  // Parts that ran side by side did so in folders that have since been removed.
  const present = loops.flatMap(({ subject, ...loop }) =>
    subject && existsSync(subject.workspace) ? [{ ...loop, subject }] : [],
  )
  const verified = await Promise.all((trees ?? [{ tree }]).map((one) => openVerifiedTree(one, present, env)))
  if (!verified.every((one) => one !== undefined) || !verified[0]) return undefined
  const { top } = verified[0].snapshots
  const nameIn = (file: string): string => inTree(top, file) ?? relative(top, file).replaceAll(sep, "/")
  const changes = new Map<string, Change>()
  for (const { snapshots, tree } of verified) {
    for (const change of await snapshots.changes(tree, await snapshots.peek())) {
      const path = posix.join(nameIn(snapshots.top), change.path)
      changes.set(path, { ...change, path })
    }
  }
  const differences = [...changes.values()]
  for (const loop of present) {
    for (const file of changedFiles(loop.subject)) {
      const path = nameIn(file)
      // What a later part did to a tree is part of the tree that was verified.
      const superseded = verified.some(({ latest, snapshots, tree }) => {
        const name = inTree(snapshots.top, file)
        return loop !== latest && name !== undefined && entryAt(snapshots.store, tree, name)
      })
      if (!superseded && !differences.some((known) => known.path === path || known.path.startsWith(`${path}/`)))
        differences.push({ path, status: existsSync(file) ? "changed" : "deleted" })
    }
  }
  const otherTrees = verified.slice(1).map(({ snapshots, tree }) => ({ path: nameIn(snapshots.top), tree }))
  return { differences, commit: await commitOf(top, tree), ...(trees && { otherTrees }) }
}

async function openVerifiedTree(
  { tree, top }: { tree: string; top?: string },
  present: EvidenceWithTree[],
  env: NodeJS.ProcessEnv,
): Promise<VerifiedTree | undefined> {
  const latest = present
    .filter(({ receipt, subject }) => receipt.tree === tree && (!top || treeTop(subject.workspace) === top))
    .sort((a, b) => String(a.receipt.verifiedAt).localeCompare(String(b.receipt.verifiedAt)))
    .at(-1)
  if (!latest) return undefined
  const { workspace, excluded } = latest.subject
  const folders = { workspace, loopDir: latest.dir, treeDir: treeDir(treeTop(workspace), env) }
  return { tree, latest, snapshots: await openSnapshots({ ...folders, exclude: [...excluded, ...ownOutputFiles()] }) }
}

async function commitOf(top: string, tree: string): Promise<string | undefined> {
  if (!isRepository(top)) return undefined
  const answer = await runGit(["rev-parse", "HEAD", "HEAD^{tree}"], { cwd: top, answers: [128] })
  const [commit, itsTree] = answer.toString().split("\n")
  return itsTree === tree ? commit : undefined
}
