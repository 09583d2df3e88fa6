// What a job keeps in its remote beside the work. Both shapes are stored formats.
import { join } from "node:path"
import { openScratch, refuseNewer } from "../api/host.js"
import { parseObject } from "../api/text.js"
import { BareRepo, type ListItem } from "../api/transfer.js"
import type { Question } from "../api/types.js"
import type { FleetJob, SliceResult } from "./job.js"

/** Where a job lies in its remote. Only the branches are fetched by an ordinary clone. */
export const REFS = {
  /** A commit with no history that holds job.json. */
  manifest: (job: string): string => `refs/untilmet/${job}/job`,
  base: (job: string): string => `refs/untilmet/${job}/base`,
  /** Holds `record`, which is small, and `state`. */
  item: (job: string, key: string): string => `refs/untilmet/${job}/items/${key}`,
  branch: (job: string, key: string): string => `fleet/${job}/${key}`,
} as const

export const MANIFEST_FILE = "job.json"

export interface JobManifest {
  format: number
  /** The loop's file, relative to the top of the repository. */
  file: string
  /** The name of the submitter's folder, which each checkout takes too. */
  folder: string
  title: string
  /** `Name <address>`, for the commits. */
  author: string
  setup?: string
  /** In the order to run them, and `needs` names only these. A single loop is one item with no text. */
  items: (Pick<ListItem, "key" | "title"> & Partial<Pick<ListItem, "text" | "fields" | "criteria" | "needs">>)[]
}

/** Where an item stands. It is the message of a commit, and each push adds one. */
export interface ItemRecord {
  format: number
  /** Only this try of this slice may push next, or a worker that was presumed dead could overwrite its successor. */
  slice: number
  attempt: number
  rounds: number
  usd: number
  usdUnknown?: boolean
  usdEstimated?: boolean
  /** The part of `usd` that paid for work which was not kept, and so is not in the item's journal. */
  unkeptUsd: number
  /** Where we last left the item's branch. */
  commit?: string
  /** How the latest slice to end did so. It is dropped when the loop moves on. */
  ended?: SliceEnding
}

export interface SliceEnding {
  slice: number
  result: SliceResult
  reason: string
  question?: Question
}

/** Needs the job's manifest to have been fetched as refs/manifest. */
export async function manifestIn(repo: BareRepo, id: string): Promise<JobManifest> {
  const manifest: JobManifest = JSON.parse(`${await repo.git(["cat-file", "blob", `refs/manifest:${MANIFEST_FILE}`])}`)
  refuseNewer(manifest.format, `The job ${id}`)
  return manifest
}

export function recordIn(message: string | undefined, ref: string): ItemRecord | undefined {
  const record = parseObject<ItemRecord>(message ?? "")
  refuseNewer(record?.format, ref)
  return record
}

/** A job's manifest and its items' records, by key. It fetches no work and no history of the project. */
export async function fetchRecords({
  id,
  remote,
}: FleetJob): Promise<{ manifest: JobManifest; records: Map<string, ItemRecord | undefined> }> {
  const scratch = await openScratch()
  try {
    const repo = new BareRepo(join(scratch.dir, "records.git"), remote)
    await repo.fetch([`${REFS.manifest(id)}:refs/manifest`, `${REFS.item(id, "*")}/record:refs/records/*`])
    const refs = [...(await repo.refs("refs/records/"))]
    return {
      manifest: await manifestIn(repo, id),
      records: new Map(refs.map(([key, { message }]) => [key, recordIn(message, REFS.item(id, key))])),
    }
  } finally {
    await scratch.dispose()
  }
}
