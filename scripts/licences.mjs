import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"

const RULE = "=".repeat(80)

/** Writes the licences and notices of the packages that `files` belong to. */
export function writeLicences(files, path) {
  const folders = [...files].flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [])
  const entries = [...new Set([...new Set(folders)].map(entryOf))].sort()
  const opening = "untilmet's bundles hold code from the packages below. axe-core's licences are in audit/axe-core/."
  writeFileSync(path, `${[opening, ...entries].join("\n\n")}\n`)
}

function entryOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"))
  // For a package that declares its licence and ships no text of it.
  const supplied = join("scripts/licences", name)
  const source = existsSync(supplied) ? supplied : folder
  const texts = readdirSync(source)
    .filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
    .sort()
    .map((file) => readFileSync(join(source, file), "utf8").trim())
  if (texts.length === 0) throw new Error(`${name} is bundled, but has no licence file to ship with it.`)
  return [`${RULE}\n${name} ${version} (${license})\n${RULE}`, ...texts].join("\n\n")
}
