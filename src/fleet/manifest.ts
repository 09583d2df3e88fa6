// What a job keeps in its remote beside the work. Both shapes are stored formats.
import { join } from "node:path"
import type { Question } from "../core/events.js"
import { parseObject } from "../state/files.js"
import { refuseNewer } from "../state/identity.js"
import { openScratch } from "../workspace/scratch.js"
import type { Job, SliceResult } from "./job.js"
import { Depot, REFS } from "./remote.js"

export const MANIFEST_FILE = "job.json"

export interface Manifest {
  format: number
  /** The loop's file, relative to the top of the repository. */
  file: string
  /** The name of the submitter's folder, which each checkout takes too. */
  folder: string
  title: string
  /** `Name <address>`, for the commits. */
  author: string
  setup?: string
  /** A single loop is one item with no text. */
  items: { key: string; title: string; text?: string }[]
}

/** Where an item stands. It is the message of a commit, and each push adds one. */
export interface ItemRecord {
  format: number
  /** The fence: only this try of this slice may push next. */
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
  ended?: { slice: number; result: SliceResult; reason: string; question?: Question }
}

/** Needs the job's manifest to have been fetched as refs/manifest. */
export async function manifestIn(depot: Depot, id: string): Promise<Manifest> {
  const manifest: Manifest = JSON.parse(`${await depot.git(["cat-file", "blob", `refs/manifest:${MANIFEST_FILE}`])}`)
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
}: Job): Promise<{ manifest: Manifest; records: Map<string, ItemRecord | undefined> }> {
  const scratch = await openScratch()
  try {
    const depot = new Depot(join(scratch.dir, "records.git"), remote)
    await depot.fetch([`${REFS.manifest(id)}:refs/manifest`, `${REFS.item(id, "*")}/record:refs/records/*`])
    const refs = [...(await depot.refs("refs/records/"))]
    return {
      manifest: await manifestIn(depot, id),
      records: new Map(refs.map(([key, { message }]) => [key, recordIn(message, REFS.item(id, key))])),
    }
  } finally {
    await scratch.dispose()
  }
}
