import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs"
import { join } from "node:path"
import { LoopError } from "../errors.js"
import { pastReaders, readJson, writeWhole, writing } from "./files.js"
import { marksOf } from "./moves.js"
import { FILES } from "./names.js"

/** The version of everything in a state folder. A release reads its own format and all earlier ones. */
export const FORMAT = 1

/** Which loop a state folder belongs to. */
export interface Identity {
  format: number
  root: string
  name: string
  /** The id of the pipeline or flow that it is a part of. */
  parent?: string
}

export function readIdentity(dir: string): Identity | undefined {
  const path = join(dir, FILES.identity)
  const identity = readJson<Identity>(path)
  if (identity) refuseNewer(identity.format, path)
  return typeof identity?.root === "string" && typeof identity.name === "string" ? identity : undefined
}

export function writeIdentity(dir: string, identity: Omit<Identity, "format">): void {
  const whole = JSON.stringify({ format: FORMAT, ...identity, marks: marksOf(identity.root) })
  if (JSON.stringify(readIdentity(dir)) !== whole) writeWhole(join(dir, FILES.identity), whole, { fsync: true })
}

export function refuseNewer(format: unknown, path: string): void {
  if (typeof format !== "number" || format <= FORMAT) return
  throw new LoopError(
    "newer-format",
    `${path} is in format ${format}, from a newer untilmet; this one reads up to format ${FORMAT}.`,
    "Upgrade untilmet. The state has not been touched.",
  )
}

/** Moves a loop's history aside, so that it starts anew, and says where to. Hold the loop's lock. */
export function archiveHistory(dir: string): string | undefined {
  if (!existsSync(join(dir, FILES.journal))) return undefined
  const stamp = new Date().toISOString().replaceAll(":", "-")
  let archive = join(dir, FILES.archive, stamp)
  for (let n = 2; existsSync(archive); n++) archive = join(dir, FILES.archive, `${stamp}-${n}`)
  writing(archive, () => {
    mkdirSync(archive, { recursive: true })
    rmSync(join(dir, FILES.checkpoint), { force: true })
    // The journal goes last: until it does, a crash leaves the old history in force.
    for (const name of [FILES.rounds, FILES.notes, FILES.saves, FILES.journal]) {
      if (existsSync(join(dir, name))) pastReaders(() => renameSync(join(dir, name), join(archive, name)))
    }
  })
  return archive
}
