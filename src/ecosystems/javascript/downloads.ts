// What a package held when it was downloaded. Both caches name their files by content, so an edit there is seen too.
import { createHash } from "node:crypto"
import { existsSync } from "node:fs"
import { readFile } from "node:fs/promises"
import { homedir } from "node:os"
import { join } from "node:path"
import { promisify } from "node:util"
import { gunzip } from "node:zlib"

const BLOCK = 512

/** The files of the archive with this `integrity`, if npm's cache has it. */
export async function npmDownload(integrity: string): Promise<Map<string, Buffer> | undefined> {
  const [, algorithm, digest = ""] = /\b(sha512|sha1)-([\w+/=]+)/.exec(integrity) ?? []
  if (!algorithm) return undefined
  const hex = Buffer.from(digest, "base64").toString("hex")
  const { env } = process
  const usual = env.LOCALAPPDATA ? join(env.LOCALAPPDATA, "npm-cache") : join(homedir(), ".npm")
  const cache = env.npm_config_cache ?? env.NPM_CONFIG_CACHE ?? usual
  const file = join(cache, "_cacache/content-v2", algorithm, hex.slice(0, 2), hex.slice(2, 4), hex.slice(4))
  try {
    const archive = await readFile(file)
    const isWhole = createHash(algorithm).update(archive).digest("hex") === hex
    return isWhole ? filesIn(await promisify(gunzip)(archive)) : undefined
  } catch {
    return undefined
  }
}

/** Whether pnpm has stored a file with this content. */
export function isInPnpmStore(store: string, content: Buffer): boolean {
  const hex = createHash("sha512").update(content).digest("hex")
  return ["", "-exec"].some((ending) => existsSync(join(store, "files", hex.slice(0, 2), hex.slice(2) + ending)))
}

/** By their paths below the archive's one top folder. */
function filesIn(tar: Buffer): Map<string, Buffer> {
  const files = new Map<string, Buffer>()
  let longName: string | undefined
  for (let at = 0; at + BLOCK <= tar.length && tar[at] !== 0; ) {
    const field = (start: number, length: number): string =>
      tar.toString("utf8", at + start, at + start + length).replace(/\0.*/s, "")
    const [kind, size] = [field(156, 1), Math.abs(Number.parseInt(field(124, 12), 8)) || 0]
    const body = tar.subarray(at + BLOCK, at + BLOCK + size)
    const name = longName ?? [field(345, 130), field(0, 100)].filter(Boolean).join("/")
    if (kind === "0" || kind === "") files.set(name.replace(/^[^/]*\/(\.\/)?/, ""), body)
    // A name that is too long stands in an entry of its own, before the file's.
    if (kind === "x") longName = /^\d+ path=(.*)$/m.exec(body.toString())?.[1]
    else longName = kind === "L" ? body.toString().replace(/\0.*/s, "") : undefined
    at += BLOCK + Math.ceil(size / BLOCK) * BLOCK
  }
  return files
}
