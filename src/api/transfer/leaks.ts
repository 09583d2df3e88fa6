// An item's files and state travel as they are, also after a round that is not met, so each push is searched first.

import { Ledger } from "../../bar/ledger.js"
import { LoopError } from "../../errors.js"
import { describeLeaks, LeakFinder } from "../../git/leaks.js"
import { type Entry, FOLDER } from "../../workspace/store.js"
import { differences, edited } from "../../workspace/trees.js"
import type { BareRepo, RefUpdate } from "./bare-repo.js"
import type { Checkout } from "./checkout.js"

/** A finder remembers what it has read. */
const finders = new WeakMap<BareRepo, LeakFinder>()

/** Throws if a push would carry a secret that the job's `base` commit does not hold. */
export async function refuseLeaks({ repo, base }: Checkout, updates: RefUpdate[]): Promise<void> {
  const range = [...updates.map(({ to }) => to), "--not", base.commit, ...updates.flatMap(({ from }) => from ?? [])]
  const leaks = await finderOf(repo).inObjects(range, async () => [base.commit])
  if (leaks.length === 0) return
  throw new LoopError(
    "fleet-secret",
    `The latest round was not pushed: ${describeLeaks(leaks)}.`,
    "Resume the job to have the round done again, or keep that secret from the worker.",
  )
}

/** Whether the work, as the engine last saw it, could not be pushed. */
export async function holdsSecret(checkout: Checkout): Promise<boolean> {
  const { seen = "", original = seen } = new Ledger(checkout.store, checkout.treeDir).entries
  return seen !== original && addsSecret(checkout, original, { mode: FOLDER, id: seen })
}

/** Whether a snapshot, or one file of `store`, holds a secret that neither the snapshot `clean` nor `base` does. */
export async function addsSecret({ repo, store, base }: Checkout, clean: string, entry: Entry): Promise<boolean> {
  const wrapped = (inner: Entry): string => edited(store, store.putFolder([]), [["work", inner]])
  const tree = wrapped(entry)
  const paths = differences(store, wrapped({ mode: FOLDER, id: clean }), tree).map(({ path }) => path)
  return (await finderOf(repo).inFiles({ store, tree, paths }, async () => [base.commit])).length > 0
}

function finderOf(repo: BareRepo): LeakFinder {
  const finder = finders.get(repo) ?? new LeakFinder({ cwd: repo.dir, env: { GIT_DIR: repo.dir } }, process.env)
  finders.set(repo, finder)
  return finder
}
