// Some checks write a tracked file anew on every run, with a time or a random number in it. No tree would ever hold
// still for a verdict, so such a file is found before any work, and put back after each run of the checks.
import type { StampedFile } from "../core/events.js"
import { hashOf } from "../plan/hash.js"
import { listed } from "../plan/wording.js"
import { isCode } from "../workspace/kinds.js"
import type { Store } from "../workspace/store.js"
import { differences, edited, fileAt, sameEntry } from "../workspace/trees.js"
import { attemptOf, type RunContext, stateOf } from "./context.js"

const MAX_STAMPS = 100

/**
 * Takes the tree that the checks `left`, and returns it with the stamped files as they were. Before any work, checks
 * that changed files are run `again`, and those files that change again are the stamped ones: a formatter leaves its
 * own result alone. With `renew`, a file stays as the checks wrote it if the work has changed more than its stamps, or
 * the checks would pass on one version of generated code while another is delivered.
 */
export async function withoutStamps(
  ctx: RunContext,
  left: string,
  { again, renew }: { again(): Promise<unknown>; renew: boolean },
): Promise<{ tree: string; stamped: StampedFile[] }> {
  const { snapshots } = ctx
  const { store } = snapshots
  const { tree: before, opening, stamped: known } = stateOf(ctx)
  if (ctx.signal.aborted) return { tree: left, stamped: known }
  const isBaseline = attemptOf(ctx).kind === "baseline"
  const isNew = (path: string): boolean => !known.some((file) => file.path === path)
  let [after, stamped] = [left, known]
  if ((isBaseline || !opening) && rewritten(store, before, left).some(isNew)) {
    await again()
    after = await snapshots.takeAfterChecks(left)
    // Work that was done elsewhere has no baseline, and its own code could be rewriting the tests.
    const paths = rewritten(store, left, after).filter((path) => isBaseline || !isCode(path))
    stamped = paths.map((path) => stampsOf(store, path, left, after))
    if (paths.length > 0)
      ctx.reporter.warn(
        `The checks write ${listed(paths)} anew on every run, so that is put back after each. Have git ignore it, if it is only their output.`,
      )
  }
  const isUnaffected = ({ path, stamps, rest }: StampedFile): boolean =>
    sameEntry(fileAt(store, before, path), fileAt(store, opening?.tree ?? before, path)) &&
    rest === hashWithout(wordsOf(store, after, path), stamps)
  const putBack = stamped.filter((file) => !renew || isUnaffected(file))
  const steady = edited(
    store,
    after,
    putBack.map(({ path }) => [path, fileAt(store, before, path)] as const),
  )
  if (steady === after) return { tree: after, stamped }
  await snapshots.restore(steady)
  return { tree: await snapshots.takeAfterChecks(before), stamped }
}

function rewritten(store: Store, from: string, to: string): string[] {
  return differences(store, from, to).flatMap(({ path, before, after }) => (before && after ? path : []))
}

/** The words in which two runs on the same work differ. */
function stampsOf(store: Store, path: string, once: string, twice: string): StampedFile {
  const [first, second] = [wordsOf(store, once, path), wordsOf(store, twice, path)]
  const stamps = second.flatMap((word, n) => (word === first[n] ? [] : n)).slice(0, MAX_STAMPS)
  return { path, stamps, rest: hashWithout(second, stamps) }
}

/** A date with its time is one word, unless it has spaces. A file too large to read is one word: its hash. */
function wordsOf(store: Store, tree: string, path: string): string[] {
  const id = fileAt(store, tree, path)?.id
  if (!id) return []
  return store.isLarge(id)
    ? [id]
    : store
        .get(id)
        .toString("latin1")
        .split(/([^\w:.+-]+)/)
}

function hashWithout(words: string[], stamps: number[]): string {
  return hashOf(words.filter((_, n) => !stamps.includes(n)))
}
