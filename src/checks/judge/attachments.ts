import { existsSync, readdirSync, realpathSync, statSync } from "node:fs"
import { extname, join, relative, resolve, sep } from "node:path"
import picomatch from "picomatch"
import { readRange } from "../../state/files.js"
import { globMatcher } from "../../workspace/glob.js"
import { liesIn } from "../../workspace/names.js"

export interface Attachment {
  /** Absolute. */
  path: string
  /** Relative to the work tree. */
  name: string
  bytes: number
  /** Last written before the round began, so it may not show this round's work. */
  stale: boolean
}

export interface Attachments {
  images: Attachment[]
  texts: (Attachment & { text: string })[]
  /** Matched, but over a bound. */
  rest: Attachment[]
  /** Globs that matched nothing. */
  unmatched: string[]
}

const MAX_IMAGES = 12
/** The model services take 5 MB an image, and about 30 MB a request, in base64. */
const IMAGE_BYTES = 3_700_000
const ALL_IMAGE_BYTES = 15_000_000
const MAX_TEXTS = 8
const TEXT_BYTES = 8000
const IMAGE_TYPES = new Set([".png", ".jpg", ".jpeg", ".gif", ".webp"])
/** File times come from a coarser clock than ours. */
const CLOCK_SLACK_MS = 20

/** The files for `show the judges:`, ignored ones too. Those written since `since` are chosen first. */
export function gatherAttachments(
  globs: string[],
  place: { workspace: string; hidden: string[]; since: number },
): Attachments {
  const matches = globs.map((glob) => filesMatching(glob, place.workspace))
  const files = [...new Set(matches.flat())]
    .filter((path) => !place.hidden.some((hidden) => liesIn(realpathSync(path), hidden)))
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
    .map((path): Attachment => {
      const { size, mtimeMs } = statSync(path)
      return { path, name: relative(place.workspace, path), bytes: size, stale: mtimeMs < place.since - CLOCK_SLACK_MS }
    })
  const isImage = ({ path }: Attachment): boolean => IMAGE_TYPES.has(extname(path).toLowerCase())

  let room = ALL_IMAGE_BYTES
  const images = choose(
    files.filter((file) => isImage(file) && file.bytes > 0 && file.bytes <= IMAGE_BYTES),
    MAX_IMAGES,
  ).filter(({ bytes }) => {
    room -= bytes
    return room >= 0
  })
  const texts = choose(
    files.filter((file) => !isImage(file)),
    MAX_TEXTS,
  )
    .map((file) => ({ ...file, text: startOf(file) }))
    .filter(({ text }) => !text.includes("\0"))
  const chosen = new Set([...images, ...texts].map(({ path }) => path))
  return {
    images,
    texts,
    rest: files.filter(({ path }) => !chosen.has(path)),
    unmatched: globs.filter((_, n) => matches[n]?.length === 0),
  }
}

/** Fresh files before stale ones, each spread evenly over their names so that every page and width gets its turn. */
function choose(files: Attachment[], most: number): Attachment[] {
  const spread = (list: Attachment[], count: number): Attachment[] =>
    list.length <= count
      ? list
      : Array.from({ length: count }, (_, n) => list[Math.floor((n * list.length) / count)] as Attachment)
  const fresh = spread(
    files.filter(({ stale }) => !stale),
    most,
  )
  return [
    ...fresh,
    ...spread(
      files.filter(({ stale }) => stale),
      most - fresh.length,
    ),
  ]
}

/** Links are not followed: the worker could point one at a file that is not its to show. */
function filesMatching(pattern: string, workspace: string): string[] {
  const { base, glob } = picomatch.scan(pattern)
  const start = resolve(workspace, glob ? base : pattern)
  if (!existsSync(start) || (liesIn(start, workspace) && !liesIn(realpathSync(start), workspace))) return []
  if (statSync(start).isFile()) return glob ? [] : [start]
  const matches = globMatcher(glob || "**")
  const depth = !glob || glob.includes("**") ? Infinity : glob.split("/").length
  const walk = (dir: string, level: number): string[] =>
    readdirSync(dir, { withFileTypes: true }).flatMap((entry) => {
      const path = join(dir, entry.name)
      if (entry.isDirectory())
        return level < depth && entry.name !== "node_modules" && entry.name !== ".git" ? walk(path, level + 1) : []
      return entry.isFile() && matches(relative(start, path).replaceAll(sep, "/")) ? [path] : []
    })
  return walk(start, 1)
}

function startOf({ path, bytes }: Attachment): string {
  const buffer = readRange(path, 0, Math.min(bytes, TEXT_BYTES))
  return new TextDecoder().decode(buffer) + (bytes > TEXT_BYTES ? `\n[${bytes - TEXT_BYTES} more bytes cut]` : "")
}
