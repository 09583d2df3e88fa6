// What can be checked in the manual without running it.
import { spawnSync } from "node:child_process"
import { existsSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { parse as parseToml } from "smol-toml"
import { describe, expect, test } from "vitest"
import YAML from "yaml"
import { parseLoopText } from "../../src/language/load.js"
import { loopCommandsIn, refusal } from "./commands.js"
import { anchorsOf, blocksIn, blocksOf, linksOf, PAGES, proseOf } from "./pages.js"

function checkShell(script: string) {
  expect(spawnSync("sh", ["-n"], { input: script, encoding: "utf8" }).stderr).toBe("")
  expect(loopCommandsIn(script).flatMap((args) => refusal(args) ?? [])).toEqual([])
}

/** JSON and YAML hold commands under these keys. */
function checkData(value: unknown) {
  for (const [key, inner] of Object.entries(value ?? {})) {
    if (typeof inner === "object") checkData(inner)
    else if (key === "run" || key === "command") checkShell(inner)
  }
}

const CHECKS = {
  loop: (text) => parseLoopText(text),
  sh: checkShell,
  json: (text) => checkData(JSON.parse(text)),
  toml: (text) => parseToml(text),
  yaml: (text) => checkData(YAML.parse(text)),
}

describe.each(Object.keys(CHECKS))("%s blocks", (language) => {
  test.each(blocksIn(language))("$where", ({ text }) => void CHECKS[language](text))
})

test("no block escapes its check under another name", () => {
  const known = [...Object.keys(CHECKS), "ts", "text", "markdown"]
  expect(PAGES.flatMap(blocksOf).filter(({ language }) => !known.includes(language))).toEqual([])
})

test.each([
  ["loop rnu", "unknown command"],
  ["cd x && A=1 loop run --gaol 'a b' > out", "unknown option"],
  ["loop cron add '* * * * *' --until never", "Allowed choices"],
  ["loop status a b", "too many arguments"],
])("a wrong line is noticed: %s", (line, problem) => {
  expect(loopCommandsIn(line).map(refusal)).toEqual([expect.stringContaining(problem)])
})

describe.each(PAGES)("%s", (page) => {
  test("has links that lead somewhere", () => {
    const broken = linksOf(page).filter((link) => {
      if (/^https?:/.test(link)) return false
      const [file, anchor] = link.split("#")
      const target = file ? join(dirname(page), file) : page
      return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor))
    })
    expect(broken).toEqual([])
  })

  test("names only real commands and flags in its prose", () => {
    const spans = [...proseOf(page).matchAll(/`([^`]+)`/g)].map(([, span]) => span)
    // Prose leaves arguments out, so only what is there is held against it.
    const unknown = spans
      .filter((span) => /^loop [a-z]/.test(span))
      .flatMap((span) => loopCommandsIn(span.replace(/[[\]]/g, "")).map(refusal))
      .filter((problem) => problem?.includes("unknown"))
    expect(unknown).toEqual([])
  })
})

test("the README lists every page", () => {
  const linked = linksOf("README.md")
  expect(PAGES.filter((page) => page.startsWith("docs/") && !linked.includes(page))).toEqual([])
})

test("the library's page names every export", () => {
  const source = ["src/index.ts", "src/testing.ts"].map((file) => readFileSync(file, "utf8")).join("\n")
  const exported = [...source.matchAll(/^export (?:type )?\{([^}]+)\}|^export \w+ (\w+)/gm)]
  const names = exported.flatMap(([, list, name]) => name ?? list.replaceAll("type ", "").match(/\w+/g))
  const page = readFileSync("docs/library.md", "utf8")
  expect(names).toContain("scriptedAgent")
  expect(names.filter((name) => !new RegExp(`\`${name}\\b`).test(page))).toEqual([])
})
