import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { describe, expect, test } from "vitest"
import { readList } from "../../src/language/lists/read.js"
import { loadLoopFile, parseLoopFile, parseLoopText } from "../../src/language/load.js"
import { partsOf } from "../../src/language/parts.js"
import { describeCheck } from "../../src/plan/checks.js"

const CORPUS = resolve("../shared/loop-corpus")
const under = (dir: string, extension: string) =>
  existsSync(dir) ? readdirSync(dir, { recursive: true }).filter((file) => file.endsWith(extension)) : []

describe.skipIf(!existsSync(CORPUS))("LoopFlow's samples (skipped where ../shared/loop-corpus is absent)", () => {
  test.each(under(CORPUS, ".loop"))("%s", (file) => {
    const path = join(CORPUS, file)
    const text = readFileSync(path, "utf8").replace(/(^|\s+)#( .*)?$/gm, "")
    const written = (pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match[1])
    const plan = parseLoopFile(path)
    const loops = [...partsOf(plan)].flatMap((part) => part.loop ?? [])

    expect(loops.map(({ goal }) => goal.text)).toEqual(written(/^ +goal: (.*)/gm))
    const checks = loops.flatMap((loop) => loop.checks.map(describeCheck))
    const predicates = written(/^ +done when (.*?)(?: on the output)?$/gm)
    const commands = written(/^ +check: (.*)/gm).map((command) => `"${command}" passes`)
    expect(checks).toEqual(expect.arrayContaining([...predicates, ...commands]))
    expect(checks).toHaveLength(predicates.length + commands.length + written(/^ +(a human reviews)/gm).length)
    const limited = loops.filter(({ roundsWarning }) => roundsWarning)
    expect(limited.map(({ limits }) => String(limits.rounds))).toEqual(written(/^ +after (\d+) tries/gm))
    expect(plan.steps?.map((step) => step.file) ?? []).toEqual(written(/^ +(?:then )?run "(.*?)"/gm))

    if (plan.uses) expect(() => loadLoopFile(path)).toThrow("No methods come with untilmet")
    else {
      const { root, plan } = loadLoopFile(path)
      for (const step of plan.steps ?? []) {
        expect(step.plan).toBeDefined()
        if (step.forEach) expect(readList(join(root, step.forEach.file)).toRun).toHaveLength(3)
      }
    }
  })
})

test("every ```loop example in the README and the docs parses", () => {
  const pages = [...under("docs", ".md").map((page) => join("docs", page)), "README.md"].filter(existsSync)
  const examples = pages.flatMap((page) =>
    [...readFileSync(page, "utf8").matchAll(/^ *```loop\n(.*?)^ *```/gms)].map((match) => [match[1], page]),
  )
  expect(examples.length).toBeGreaterThan(5)
  for (const [text, page] of examples) expect(() => parseLoopText(text, page)).not.toThrow()
})
