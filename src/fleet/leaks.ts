// An item's files and state travel as they are, also after a round that is not met, so each push is searched first.
import { LoopError } from "../errors.js"
import { describeLeaks, LeakFinder } from "../git/leaks.js"
import { type Entry, FOLDER, type Store } from "../workspace/store.js"
import { differences, edited } from "../workspace/trees.js"
import type { Depot, Move } from "./remote.js"

/** A finder remembers what it has read. */
const finders = new WeakMap<Depot, LeakFinder>()

/** Throws if a push would carry a secret that the job's `base` commit does not hold. */
export async function refuseLeaks(depot: Depot, moves: Move[], base: string): Promise<void> {
  const range = [...moves.map(({ to }) => to), "--not", base, ...moves.flatMap(({ from }) => from ?? [])]
  const leaks = await finderOf(depot).inObjects(range, async () => [base])
  if (leaks.length === 0) return
  throw new LoopError(
    "fleet-secret",
    `The latest round was not pushed: ${describeLeaks(leaks)}.`,
    "Resume the job to have the round done again, or keep that secret from the worker.",
  )
}

/** Whether a snapshot, or one file of `store`, holds a secret that neither the snapshot `clean` nor `base` does. */
export async function addsSecret(
  { depot, store, base }: { depot: Depot; store: Store; base: string },
  clean: string,
  entry: Entry,
): Promise<boolean> {
  const wrapped = (inner: Entry): string => edited(store, store.putFolder([]), [["work", inner]])
  const tree = wrapped(entry)
  const paths = differences(store, wrapped({ mode: FOLDER, id: clean }), tree).map(({ path }) => path)
  return (await finderOf(depot).inFiles({ store, tree, paths }, async () => [base])).length > 0
}

function finderOf(depot: Depot): LeakFinder {
  const finder = finders.get(depot) ?? new LeakFinder({ cwd: depot.dir, env: { GIT_DIR: depot.dir } }, process.env)
  finders.set(depot, finder)
  return finder
}
