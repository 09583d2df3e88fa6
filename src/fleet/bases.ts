import { join } from "node:path"
import { openScratch, stateHome } from "../api/host.js"
import { BareRepo, type BaseCommit, type Checkout, discardCheckout, openCheckout } from "../api/transfer.js"
import type { JobRef } from "./job.js"
import { type JobManifest, manifestIn, REFS } from "./manifest.js"

interface FetchedJob {
  base: BaseCommit
  manifest: JobManifest
  dispose(): Promise<void>
}

const JOBS_KEPT = 4

/** The base commits of the jobs that a worker serves, so that it does not fetch a whole history for each slice. */
export class Bases {
  private readonly jobs = new Map<string, { fetched: Promise<FetchedJob>; users: number }>()

  /** Gives `use` an empty checkout on the job's base, which is removed afterwards. */
  async withCheckout<T>(job: JobRef, use: (checkout: Checkout, manifest: JobManifest) => Promise<T>): Promise<T> {
    const key = `${job.id} ${job.stamp}`
    const held = this.jobs.get(key) ?? { fetched: fetchJob(job), users: 0 }
    this.jobs.set(key, held)
    held.users++
    try {
      // A failed fetch is forgotten, or every later try would get the same failure.
      held.fetched.catch(() => this.jobs.delete(key))
      const { base, manifest } = await held.fetched
      const folder = await openWorkerFolder()
      return await openCheckout(folder.dir, base, manifest)
        .then((checkout) => use(checkout, manifest))
        .finally(() => discardCheckout(folder.dir).finally(folder.dispose))
    } finally {
      held.users--
      await this.trim(JOBS_KEPT)
    }
  }

  /** Removes the oldest that are not in use, until no more than `most` are left. */
  async trim(most: number): Promise<void> {
    for (const [key, { fetched, users }] of this.jobs) {
      if (this.jobs.size > most && users === 0 && this.jobs.delete(key)) await (await fetched).dispose()
    }
  }
}

/**
 * It lies in the state folder, which agents cannot see into, so that none reaches another's checkout. Opening one also
 * ends what dead workers left running in theirs.
 */
export function openWorkerFolder(): ReturnType<typeof openScratch> {
  return openScratch(join(stateHome(process.env), "fleet"), discardCheckout)
}

async function fetchJob({ id, remote }: JobRef): Promise<FetchedJob> {
  const { dir, dispose } = await openWorkerFolder()
  try {
    const repo = new BareRepo(join(dir, "base.git"), remote)
    await repo.fetch([`${REFS.base(id)}:refs/heads/main`, `${REFS.manifest(id)}:refs/manifest`])
    const commit = `${await repo.git(["rev-parse", "refs/heads/main"])}`.trim()
    return { base: { repo, commit }, manifest: await manifestIn(repo, id), dispose }
  } catch (error) {
    await dispose()
    throw error
  }
}
