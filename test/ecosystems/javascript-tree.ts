import type { TreeFiles } from "../../src/ecosystems/ecosystem.js"
import { javascript } from "../../src/ecosystems/javascript/index.js"
import { simpleCommands } from "../../src/process/shell-syntax.js"

/** A value that is no string stands for its JSON. */
export type Files = Record<string, string | object>

export function texts(files: Files): Record<string, string> {
  return Object.fromEntries(
    Object.entries(files).map(([path, text]) => [path, typeof text === "string" ? text : JSON.stringify(text)]),
  )
}

export function treeOf(files: Files): TreeFiles {
  const all = new Map(Object.entries(texts(files)))
  const paths = [...all.keys()].sort()
  return {
    paths,
    has: (path) => all.has(path),
    text: (path) => all.get(path),
    under: (folder) => paths.filter((path) => !folder || path.startsWith(`${folder}/`)),
    named: (name) => paths.filter((path) => `/${path}`.endsWith(`/${name}`)),
  }
}

export function open(files: Files) {
  const tree = treeOf({ "package.json": {}, ...files })
  return javascript.open(tree, (path) => javascript.readSource(path, tree.text(path) ?? ""))
}

export function commandOf(line: string, cwd = "") {
  const [{ words, assignments }] = simpleCommands(line)
  return { words, variables: assignments, cwd }
}
