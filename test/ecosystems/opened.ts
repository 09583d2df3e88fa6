export function treeOf(texts: Record<string, string>) {
  const paths = Object.keys(texts).sort()
  return {
    paths,
    has: (path) => Object.hasOwn(texts, path),
    text: (path) => texts[path],
    under: (folder) => paths.filter((path) => !folder || path.startsWith(`${folder}/`)),
    named: (name) => paths.filter((path) => path.split("/").at(-1) === name),
  }
}

/** What an ecosystem makes of these files. `imported` gives the files of the tree that one imports, sorted. */
export function opened(ecosystem, texts: Record<string, string>) {
  const source = (path) => ecosystem.readSource(path, texts[path])
  const project = ecosystem.open(treeOf(texts), source)
  const imported = (path) => [...new Set(source(path).imports.flatMap((name) => project.resolve(path, name)))].sort()
  return { ...project, imported }
}

export const command = (line: string, cwd = "") => ({ words: line.trim().split(" "), variables: {}, cwd })
