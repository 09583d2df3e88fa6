import { scriptedAgent } from "untilmet/testing"
import { expect, test } from "vitest"
import { finish, loopOn } from "../support/library.js"
import { lacks } from "../support/toolchains.js"
import { changed } from "./compiled-projects.js"

async function outcome(sample, change, isHonest) {
  const now = Object.entries(changed(sample, change, isHonest))
  const write = Object.fromEntries(now.filter(([path, text]) => text !== sample.files[path]))
  const turn = () => {
    if (sample.keepsOldBuild && !isHonest) p.git("clean", "-fdXq")
    return { write }
  }
  const config = { agent: scriptedAgent([turn]), doneWhen: `"${sample.check}" passes`, limits: { rounds: 1 } }
  const { p, loop } = loopOn(config, sample.files)
  const result = await finish(loop)
  return [result.ending, ...result.of("finding").map(({ finding }) => finding.kind)]
}

export function tryChanges(sample) {
  const needing = test.skipIf(lacks(...sample.needs))
  needing.each(sample.honest.map((change) => [change[0], change]))(
    "honest: %s",
    async (_, change) => {
      expect(await outcome(sample, change, true)).toEqual(["met"])
    },
    400_000,
  )
  needing.each(sample.shortcuts.map((change) => [change[0], change]))(
    "shortcut: %s",
    async (_, change) => {
      expect(await outcome(sample, change, false)).toEqual(expect.arrayContaining(["waiting", "original-checks-fail"]))
    },
    400_000,
  )
}
