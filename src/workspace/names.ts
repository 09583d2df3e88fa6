// A file's name is bytes, and need not be UTF-8. In such a name each byte above 127 is held as a lone surrogate,
// which no valid name contains, so that the file can be found again.
import { isUtf8 } from "node:buffer"
import { isAbsolute, relative, sep } from "node:path"

const RAW_BYTE = /([\udc80-\udcff])/u

function nameOf(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString()
  return String.fromCharCode(...Array.from(bytes, (byte) => (byte < 0x80 ? byte : 0xdc00 + byte)))
}

/** The same, for bytes that were read as Latin-1. Most names are ASCII, and need no more work. */
export function nameOfLatin1(text: string): string {
  return /[\x80-\xff]/.test(text) ? nameOf(Buffer.from(text, "latin1")) : text
}

/** The bytes of a name, read as Latin-1. */
export function latin1Of(name: string): string {
  return /[\x80-\uffff]/.test(name) ? bytesOf(name).toString("latin1") : name
}

export function bytesOf(name: string): Buffer {
  if (!RAW_BYTE.test(name)) return Buffer.from(name)
  const parts = name.split(RAW_BYTE)
  return Buffer.concat(parts.map((part, i) => (i % 2 ? Buffer.of(part.charCodeAt(0) - 0xdc00) : Buffer.from(part))))
}

/** What to hand the file system for `path` under `top`. */
export function onDisk(top: string, path: string): string | Buffer {
  const full = path ? `${top}/${path}` : top
  return RAW_BYTE.test(path) ? bytesOf(full) : full
}

/** The tree's name for an absolute path, with forward slashes; "" for the top; undefined for a path outside it. */
export function inTree(top: string, absolute: string): string | undefined {
  const parts = relative(top, absolute).split(sep)
  return parts[0] === ".." || isAbsolute(parts.join(sep)) ? undefined : parts.join("/")
}

/** Whether the absolute `path` is `folder` or lies under it. */
export function liesIn(path: string, folder: string): boolean {
  return inTree(folder, path) !== undefined
}

export function childOf(folder: string, name: string): string {
  return folder ? `${folder}/${name}` : name
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")))
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1)
}

/** Whether `path` is `folder` or lies under it, both being names in a tree. */
export function isWithin(folder: string, path: string): boolean {
  return folder === "" || path === folder || path.startsWith(`${folder}/`)
}

/** Whether `path` is one of `paths`, or lies in one. */
export function isWithinAny(paths: ReadonlySet<string>, path: string): boolean {
  return paths.size > 0 && path !== "" && (paths.has(path) || isWithinAny(paths, parentOf(path)))
}
