// Copies of the images that judges were shown. The next round may overwrite them, and people want to see what the judges saw.
import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs"
import { extname, join } from "node:path"
import { listFolder, readJson, writeWhole, writing } from "./files.js"
import { FILES } from "./paths.js"

export interface ShownImage {
  /** The start of the attempt that it was shown in. Absent for a copy that an earlier release made. */
  at?: number
  /** Its path in the work tree. */
  path: string
  /** The name of the copy, which no other image of that round has. */
  name: string
}

const INDEX = "index.json"
const TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
}

/** Nothing is overwritten. `source` is each file's absolute path. */
export function keepShown(
  dir: string,
  { round, at }: { round: number; at: number },
  images: { source: string; path: string }[],
): void {
  if (images.length === 0) return
  const folder = join(dir, FILES.shown(round))
  const index = indexIn(folder)
  for (const { source, path } of images) {
    const bytes = readFileSync(source)
    const isSame = (kept: ShownImage): boolean =>
      kept.path === path && readImage(dir, round, kept.name)?.bytes.equals(bytes) === true
    const name = index.findLast(isSame)?.name ?? copyInto(folder, path, bytes)
    if (!index.some((kept) => kept.at === at && kept.name === name)) index.push({ at, path, name })
  }
  writeWhole(join(folder, INDEX), JSON.stringify({ images: index }))
}

/** Those of all the attempts of a round, in the order in which they were shown. */
export function shownIn(dir: string, round: number): ShownImage[] {
  const index = indexIn(join(dir, FILES.shown(round)))
  const unlisted = namesIn(dir, round).filter((name) => !index.some((kept) => kept.name === name))
  return [...unlisted.map((name) => ({ name, path: name })), ...index]
}

/** The name must be one of the folder's own files, and no link is followed. */
export function readImage(dir: string, round: number, name: string): { type: string; bytes: Buffer } | undefined {
  if (!namesIn(dir, round).includes(name)) return undefined
  const path = join(realpathSync(dir), FILES.shown(round), name)
  if (!lstatSync(path).isFile() || realpathSync(path) !== path) return undefined
  return { type: TYPES[extname(name).toLowerCase()] as string, bytes: readFileSync(path) }
}

function copyInto(folder: string, path: string, bytes: Buffer): string {
  // A name may take 255 bytes, and a letter up to four.
  const flat = [...path.replace(/[^\p{L}\p{N}._-]+/gu, "-")].slice(-60).join("")
  const plain = flat.replace(/^[.-]+/, "image-").replace(/^image-(\w+)$/, "image.$1")
  let name = plain
  for (let n = 2; existsSync(join(folder, name)); n++) name = `${n}-${plain}`
  writing(join(folder, name), () => {
    mkdirSync(folder, { recursive: true })
    writeFileSync(join(folder, name), bytes)
  })
  return name
}

function indexIn(folder: string): ShownImage[] {
  return readJson<{ images?: ShownImage[] }>(join(folder, INDEX))?.images ?? []
}

function namesIn(dir: string, round: number): string[] {
  return listFolder(join(dir, FILES.shown(round)))
    .filter((name) => extname(name).toLowerCase() in TYPES)
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
}
