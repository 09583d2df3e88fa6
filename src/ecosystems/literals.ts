// Which string literals of a program may name files.

/** A function, parameter or variable whose name says that it takes a path. */
export const TAKES_PATH = /join|path|dir|folder|root|open|glob|walk|file|resource|loader|fs$|^sub$/i

/**
 * The paths that pieces joined in this order may give. Undefined stands for a piece that is only known at run time, and
 * so does `*` within a piece: what comes before it then names a folder.
 */
export function joinedPaths(pieces: (string | undefined)[]): string[] {
  const names = pieces.flatMap((piece) => (piece ?? "*").split("/"))
  const runs = names.map((name) => (name.includes("*") ? "\0" : name)).join("/")
  return runs
    .split("\0")
    .map((run, n) => (n > 0 ? run.replace(/^\/+/, "") : run).replace(/\/+$/, ""))
    .filter((path) => /\w/.test(path) && path.length < 300 && !path.includes("\n"))
}

/** Outside a call that takes a path, a bare word is far more often a key or a message than a folder. */
export function looksLikePath(literal: string): boolean {
  return /\/|\.\w+$/.test(literal)
}
