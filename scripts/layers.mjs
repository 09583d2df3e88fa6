// Fails if an import in src/ breaks the layers of docs/architecture.md. Types and import() count as any import does.
// It also fails if two types, interfaces or classes share a name.
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join, posix } from "node:path"

/** Lowest first. A file may import from its own layer and from lower ones. */
const LAYERS = [
  ["errors.ts", "version.ts"],
  ["plan"],
  ["core"],
  ["process", "state", "workspace"],
  ["ecosystems"],
  ["bar"],
  ["agents", "checks"],
  ["verify", "services"],
  ["language", "templates", "git", "notify", "audit", "receipt"],
  ["run"],
  ["api", "index.ts", "testing.ts"],
  ["cli", "web", "schedule", "fleet", "mcp"],
]
const SHELLS = LAYERS.length - 1
const SPECIFIER = /(?:\bfrom |^import |\bimport\(\s*)"(\.\.?\/[^"]+)\.js"/gm
const DECLARATION = /^ *(?:(?:export|default|declare|abstract) )*(?:type (?=\w+(?:<| =))|interface |class )([A-Z]\w*)/gm

const root = process.argv[2] ?? "src"
const files = readdirSync(root, { recursive: true })
  .map((path) => path.replaceAll("\\", "/"))
  .filter((path) => /\.tsx?$/.test(path))
const imports = new Map(files.sort().map((file) => [file, importsOf(file)]))
const problems = [...files.flatMap(breachesOf), ...circles(), ...repeatedNames()]
for (const problem of problems) console.error(problem)
console.error(`${files.length} files, ${problems.length} problems.`)
process.exitCode = problems.length > 0 ? 1 : 0

function importsOf(file) {
  const stems = Array.from(readFileSync(join(root, file), "utf8").matchAll(SPECIFIER), ([, stem]) =>
    posix.join(posix.dirname(file), stem),
  )
  const targets = stems.flatMap((stem) => [`${stem}.ts`, `${stem}.tsx`])
  return [...new Set(targets)].filter((target) => existsSync(join(root, target)))
}

function layerOf(file) {
  return LAYERS.findIndex((names) => names.includes(file.split("/")[0]))
}

function breachesOf(file) {
  const layer = layerOf(file)
  if (layer < 0) return [`${file} is in no layer. Move it, or list its folder in scripts/layers.mjs.`]
  return imports.get(file).flatMap((target) => {
    if (layerOf(target) > layer) return `${file} imports ${target}, from a higher layer.`
    const passesApi = layer === SHELLS && layerOf(target) !== SHELLS && posix.dirname(target) !== "api"
    return passesApi ? `${file} imports ${target}. A shell reaches the engine only through api/*.ts.` : []
  })
}

function circles() {
  const found = []
  const visited = new Set()
  const visit = (file, path) => {
    if (path.includes(file)) found.push(`A circle: ${[...path.slice(path.indexOf(file)), file].join(" > ")}`)
    if (visited.has(file)) return
    visited.add(file)
    for (const target of imports.get(file) ?? []) visit(target, [...path, file])
  }
  for (const file of files) visit(file, [])
  return found
}

function repeatedNames() {
  const places = new Map()
  for (const file of files) {
    for (const [, name] of readFileSync(join(root, file), "utf8").matchAll(DECLARATION))
      places.set(name, [...(places.get(name) ?? []), file])
  }
  return [...places]
    .filter(([, where]) => where.length > 1)
    .map(([name, where]) => `${name} is declared in ${where.join(" and ")}. Give each its own name.`)
}
