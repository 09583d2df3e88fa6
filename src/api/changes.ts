// What each attempt changed.

import { existsSync } from "node:fs"
import type { State } from "../core/state.js"
import { ownOutputFiles } from "../process/own-output.js"
import type { Redactor } from "../process/redact.js"
import { type AttemptDiff, stepReader, type TreeStep } from "../receipt/changes.js"
import type { AttemptRecord } from "../state/history.js"
import { treeDir } from "../state/paths.js"
import { redactorOfRuns } from "../state/secrets.js"
import { readSummary } from "../state/status.js"
import type { ListedFile } from "../workspace/file-diffs.js"
import { type Change, openSnapshots, treeTop } from "../workspace/snapshots.js"

const PAGE_DIFF_CHARS = 300_000
/** How a patch says that it is not whole. No line of a hunk starts with a bracket. */
const CUT = /^\[(Cut: |The rest of this file is cut)/m
const STILL_WORKING = "The worker is still at work. Its changes are shown once its turn ends."
const NEVER_SEEN = "The run was killed before it saw what the worker had changed, and the work tree is gone."

/** `files` is there if `patch` had to be cut, and lists them all. */
export interface PageDiff extends AttemptDiff {
  files?: ListedFile[]
}

/** One change, redacted, for a reader that takes a long one a file at a time. */
export interface DiffReader {
  whole(): Promise<PageDiff>
  /** By the `key` of each of `files`. */
  hunks(keys: string[]): Promise<Map<string, string>>
}

export interface ChangeReader {
  /** `state` is that of the history which holds the attempt. */
  step(attempt: AttemptRecord, state: State): Promise<AttemptStep>
  /** Undefined where the snapshots are gone. */
  files(step: AttemptStep): Change[] | undefined
  diff(step: AttemptStep): DiffReader
}

/** `unknown` says why the tree that it ended with is not known. */
type AttemptStep = TreeStep & { unknown?: string }

/** For the loop whose state is in `dir`. */
export function changeReader(dir: string, env = process.env): ChangeReader {
  const steps = stepReader(dir)
  return {
    async step({ before, tree, endedAt }, { attempt, current, unfinished }) {
      const isMidTurn = endedAt === undefined && unfinished && !current && attempt?.turns && !attempt.work
      return { before, tree, ...(isMidTurn && (await leftByTurn(dir, env))) }
    },
    files: (step) => steps.files([step]),
    diff: (step) =>
      step.unknown
        ? { whole: async () => ({ patch: "", missing: step.unknown }), hunks: async () => new Map() }
        : diffReader(dir, [step], redactorOfRuns([dir], env)),
  }
}

export function diffReader(dir: string, steps: TreeStep[], redactor: Redactor): DiffReader {
  const reader = stepReader(dir)
  return {
    async whole() {
      const diff = await reader.diff(steps, PAGE_DIFF_CHARS)
      const files = CUT.test(diff.patch) ? await reader.listed(steps) : undefined
      const named = files?.map(({ path, renamedFrom, ...file }) => ({
        ...file,
        ...redactor.json({ path, renamedFrom }),
      }))
      return { ...diff, patch: redactor.text(diff.patch), files: named }
    },
    async hunks(keys) {
      return new Map([...(await reader.hunks(steps, keys))].map(([key, hunks]) => [key, redactor.text(hunks)]))
    },
  }
}

/** A run that is killed during a turn records no tree. The next run takes the files as they are for that round's. */
async function leftByTurn(dir: string, env: NodeJS.ProcessEnv): Promise<Partial<AttemptStep>> {
  const { running, root, workspace = root } = readSummary(dir)
  if (running) return { unknown: STILL_WORKING }
  if (!existsSync(workspace)) return { unknown: NEVER_SEEN }
  const folders = { workspace, loopDir: dir, treeDir: treeDir(treeTop(workspace), env) }
  return { tree: await (await openSnapshots({ ...folders, exclude: ownOutputFiles() })).peek() }
}
