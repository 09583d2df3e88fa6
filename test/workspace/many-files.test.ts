// A tree of this size is kept in a cache between runs, and looked at by two threads.
import {
  chmodSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import fc from "fast-check"
import { expect, test } from "vitest"
import { finish, loopOn } from "../support/library.js"
import { untilFileClockPasses } from "../support/project.js"

const [FOLDERS, FILES_IN_EACH] = [260, 20]
const folderName = (n) => `part${n % 3}/${n % 2 ? "földer" : "folder."}${n}`

/** Each is done to a folder that nothing else has touched. */
const CHANGES = {
  "an edit that keeps the size and the time": (dir) => {
    const { mtime } = statSync(`${dir}/3.txt`)
    writeFileSync(`${dir}/3.txt`, readFileSync(`${dir}/3.txt`, "utf8").toUpperCase())
    utimesSync(`${dir}/3.txt`, mtime, mtime)
  },
  "a new file, with the folder's time set back": (dir) => {
    const { mtime } = statSync(dir)
    writeFileSync(`${dir}/new.txt`, "new")
    utimesSync(dir, mtime, mtime)
  },
  "a deleted file": (dir) => rmSync(`${dir}/7.txt`),
  "a new mode": (dir) => chmodSync(`${dir}/1.txt`, 0o755),
  "a file over another": (dir) => renameSync(`${dir}/1.txt`, `${dir}/2.txt`),
  "a folder in a file's place": (dir) => {
    rmSync(`${dir}/5.txt`)
    mkdirSync(`${dir}/5.txt`)
    writeFileSync(`${dir}/5.txt/inner`, "inner")
  },
  "a link in a folder's place": (dir) => {
    renameSync(dir, `${dir}.moved`)
    symlinkSync(`${dir}.moved`, dir)
  },
}

test("every snapshot of 5,200 files is git's tree, whatever changes in a turn or between runs", async () => {
  const files = { ".gitignore": "*.log\n" }
  for (let n = 0; n < FOLDERS * FILES_IN_EACH; n++)
    files[`${folderName(n % FOLDERS)}/${Math.floor(n / FOLDERS)}.txt`] = `file ${n % 7}\n`
  const wanted = []
  const { p, loop } = loopOn(
    {
      doneWhen: '"false" passes',
      limits: { rounds: 100, stall: 100 },
      async agent() {
        await changeAll()
        wanted.push(gitsTree())
        return { usd: 0 }
      },
    },
    files,
  )
  const all = Array.from({ length: FOLDERS }, (_, n) => n)
  const [untouched] = fc.sample(fc.shuffledSubarray(all, { minLength: FOLDERS }), { seed: 1, numRuns: 1 })
  const withEmptyFolder = untouched.splice(0, 9).map(folderName)
  // A file that has only just been written is never taken from the cache.
  const age = () => untilFileClockPasses(Date.now() + 60)
  const changeAll = async () => {
    for (const change of Object.values(CHANGES)) change(p.path(folderName(untouched.pop())))
    p.write(`${withEmptyFolder.pop()}/empty/filled`, "filled")
    await age()
  }
  const gitsTree = () => {
    rmSync(p.path(".git/index"))
    p.git("add", "-A")
    return p.git("write-tree")
  }
  for (const folder of withEmptyFolder) mkdirSync(p.path(`${folder}/empty`))
  p.write(`${folderName(4)}/run.log`, "ignored")
  await age()

  for (let run = 0; run < 3; run++) {
    expect((await finish(loop, { rounds: 2 })).ending).toBe("yield")
    await changeAll()
  }
  const { stateDir } = await loop.status()
  const journal = readFileSync(join(stateDir, "journal.jsonl"), "utf8").trim().split("\n").map(JSON.parse)
  expect(wanted).toHaveLength(6)
  expect(journal.filter(({ type }) => type === "worked").map(({ tree }) => tree)).toEqual(wanted)
})
