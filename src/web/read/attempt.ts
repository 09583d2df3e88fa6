import { lstatSync, readFileSync, realpathSync } from "node:fs"
import { extname, join } from "node:path"
import type { AttemptRecord } from "../../api/types.js"
import { listFolder } from "../../state/files.js"
import { readCheckOutput } from "../../state/history.js"
import { FILES } from "../../state/paths.js"
import type { AttemptLine, AttemptView } from "../views.js"

const IMAGE_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
}
/** How many rounds back an image's predecessor is looked for. */
const LOOK_BACK = 50

export function attemptLine({ kind, round, verdict, endedAt, rolledBack }: AttemptRecord): AttemptLine {
  const judged = verdict && (verdict.ok ? "met" : verdict.impossible ? "impossible" : "not yet")
  return { kind, round, rolledBack, outcome: judged ?? (endedAt === undefined ? "under way" : "measured") }
}

export function attemptView(dir: string, attempt: AttemptRecord): AttemptView {
  const { startedAt, endedAt, tree, usd, verdict, missing, findings, rulings, said, notices, plan } = attempt
  return {
    ...attemptLine(attempt),
    ...{ startedAt, endedAt, tree, usd, verdict, missing, findings, rulings, said, notices, plan },
    claim: attempt.work,
    checks: attempt.checks.map((result) => {
      const { log: _log, failing: _failing, ...shown } = result
      return { ...shown, output: readCheckOutput(dir, result) }
    }),
    ballots: attempt.ballots.map(({ id, casts }) => ({ id, casts })),
    images: imagesOf(dir, attempt.round),
  }
}

/** An image that the judges were shown. The name must be one of the folder's own files, and no link is followed. */
export function readImage(dir: string, round: number, name: string): { type: string; bytes: Buffer } | undefined {
  if (!imageNames(dir, round).includes(name)) return undefined
  const path = join(realpathSync(dir), FILES.shown(round), name)
  if (!lstatSync(path).isFile() || realpathSync(path) !== path) return undefined
  return { type: IMAGE_TYPES[extname(name).toLowerCase()] as string, bytes: readFileSync(path) }
}

function imagesOf(dir: string, round: number): AttemptView["images"] {
  const images: AttemptView["images"] = imageNames(dir, round).map((name) => ({ name }))
  for (let earlier = round - 1; earlier >= Math.max(0, round - LOOK_BACK); earlier--) {
    const unpaired = images.filter(({ previous }) => previous === undefined)
    if (unpaired.length === 0) break
    const names = imageNames(dir, earlier)
    for (const image of unpaired) if (names.includes(image.name)) image.previous = earlier
  }
  return images
}

function imageNames(dir: string, round: number): string[] {
  return listFolder(join(dir, FILES.shown(round)))
    .filter((name) => extname(name).toLowerCase() in IMAGE_TYPES)
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
}
