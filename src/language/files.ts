import { isUtf8 } from "node:buffer"
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs"
import { dirname, isAbsolute, join, posix, relative, resolve, sep } from "node:path"
import { LoopError, messageOf } from "../errors.js"
import type { Report } from "./diagnostics.js"
import { type Document, parseConfig, parseDocument } from "./document.js"
import { emptyLayer, type Layer, overlay } from "./layer.js"

export const CONFIG_NAMES = ["loop.config", ".looprc"]

/** The text of a .loop file or a file of defaults. `shown` is its name in messages. */
export function readSource(path: string, shown = path): string {
  return textOf(readBytes(path, shown), shown).replace(/^\uFEFF/, "")
}

export function readBytes(path: string, shown: string, megabytes = 1): Buffer {
  try {
    const stats = statSync(path)
    if (!stats.isFile()) throw new LoopError("not-a-file", `${shown} is not a file.`, "Give the path of a file.")
    refuseOversize(stats.size, shown, megabytes)
    return readFileSync(path)
  } catch (error) {
    if (error instanceof LoopError) throw error
    if ((error as NodeJS.ErrnoException).code === "ENOENT")
      throw new LoopError("no-such-file", `${shown} does not exist.`, "Check the path.")
    throw new LoopError(
      "unreadable-file",
      `${shown} cannot be read: ${messageOf(error)}.`,
      "Check the path and its permissions.",
    )
  }
}

/** It keeps a byte order mark, so that the text can be written back as it was. */
export function textOf(bytes: Buffer, shown: string): string {
  if (isUtf8(bytes)) return bytes.toString()
  throw new LoopError("not-utf8", `${shown} is not UTF-8 text.`, "Save it again with the encoding UTF-8.")
}

export function refuseOversize(bytes: number, shown: string, megabytes = 1): void {
  if (bytes <= megabytes * 1024 * 1024) return
  const problem = `${shown} holds ${bytes.toLocaleString("en")} bytes, and the limit is ${megabytes} MB.`
  throw new LoopError("file-too-large", problem, "Split it into smaller files and run them from a flow.")
}

/** The defaults that reach a folder, and the files they came from. */
export interface FolderDefaults {
  layer: Layer
  sources: string[]
}

/** The files of one project, each read once. Paths given to it are relative to the project folder. */
export class LoopFiles {
  private readonly documents = new Map<string, Document>()
  private readonly identities = new Map<string, string>()
  private readonly configs = new Map<string, FolderDefaults>()

  /** @param shownRoot The project folder as the user wrote it, so that messages name files as they would. */
  constructor(
    private readonly root: string,
    private readonly shownRoot: string,
    private readonly report: Report,
  ) {}

  has(file: string): boolean {
    return this.documents.has(file) || existsSync(resolve(this.root, file))
  }

  /** The same for every path to one file. */
  identity(file: string): string {
    return remembered(this.identities, file, () => realpathSync(resolve(this.root, file)))
  }

  shown(file: string): string {
    return isAbsolute(file) ? file : join(this.shownRoot, file)
  }

  document(file: string): Document {
    return remembered(this.documents, file, () => {
      const shown = this.shown(file)
      const origin = { report: this.report, folder: posix.dirname(file) }
      return parseDocument(readSource(resolve(this.root, file), shown), shown, origin)
    })
  }

  config(folder: string): FolderDefaults {
    const path = resolve(this.root, folder)
    return remembered(this.configs, path, () => this.readConfig(path))
  }

  private readConfig(path: string): FolderDefaults {
    const above = dirname(path) === path ? { layer: emptyLayer(), sources: [] } : this.config(dirname(path))
    const folder = relative(this.root, path).replaceAll(sep, "/") || "."
    const sources = CONFIG_NAMES.map((name) => posix.join(folder, name)).filter((file) => this.has(file))
    const layer = emptyLayer()
    for (const file of sources) {
      const shown = this.shown(file)
      parseConfig(readSource(resolve(this.root, file), shown), shown, layer, { report: this.report, folder })
    }
    return { layer: overlay(above.layer, layer), sources: [...above.sources, ...sources] }
  }
}

function remembered<T>(known: Map<string, T>, key: string, find: () => T): T {
  const value = known.get(key) ?? find()
  known.set(key, value)
  return value
}
