import { execFileSync, spawnSync } from "node:child_process"
import { createCipheriv } from "node:crypto"
import { existsSync, mkdtempSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { applyPatch, parsePatch } from "diff"
import fc from "fast-check"
import picomatch from "picomatch"
import { describe, expect, test } from "vitest"
import { diffTrees } from "../../src/workspace/diff.js"
import { globMatcher } from "../../src/workspace/glob.js"
import { FILE, Store } from "../../src/workspace/store.js"
import { FIXED } from "../support/library.js"
import { CLI, project, until } from "../support/project.js"
import { scriptedLoop } from "../support/scripts.js"
import { lacks } from "../support/toolchains.js"

const MB = 1 << 20
const noise = (seed, length) =>
  createCipheriv("aes-128-ctr", Buffer.alloc(16, seed), Buffer.alloc(16)).update(Buffer.alloc(length))
const bytesUnder = (dir) =>
  readdirSync(dir, { recursive: true }).reduce((sum, name) => sum + statSync(join(dir, name)).size, 0)

function loopWith(options) {
  const p = scriptedLoop({ ...options, lines: [`done when ${FIXED}`, "permissions: bypass", ...(options.lines ?? [])] })
  const env = { UNTILMET_HOME: join(p.side, "state") }
  const trees = join(env.UNTILMET_HOME, "trees")
  const objects = () => join(trees, readdirSync(trees)[0], "snapshots.git/objects")
  return { ...p, objects, start: (...args) => p.start(args, env), loop: (...args) => p.loop(args, env) }
}

describe("a large file", () => {
  test("costs about what changed in it, and every round of it can be restored", async () => {
    const data = noise(1, 16 * MB)
    const worker =
      "{ echo $N; cat data.bin; echo $N; } > $S/next; mv $S/next data.bin; test $N -lt 3 || echo fixed > state.txt"
    const p = loopWith({ worker, files: { "data.bin": data } })
    const { code, output } = await p.loop("run")
    expect([code, output.match(/data\.bin is a large file/g)?.length]).toEqual([0, 1])
    expect(bytesUnder(p.objects())).toBeLessThan(26 * MB)
    await p.loop("restore", "1")
    expect(readFileSync(p.path("data.bin")).equals(Buffer.concat([Buffer.from("1\n"), data, Buffer.from("1\n")]))).toBe(
      true,
    )
  })

  test("loses the versions of earlier rounds to a prune while the loop runs, and never the user's", async () => {
    const data = noise(2, 9 * MB)
    const wait = "touch $S/waiting; while test -d $S -a ! -e $S/go; do sleep 0.05; done; echo fixed > state.txt"
    const worker = `if test $N -le 4; then head -c ${9 * MB} /dev/urandom > data.bin; else ${wait}; fi`
    const p = loopWith({ worker, files: { "data.bin": data } })
    const run = p.start("run")
    await until(() => existsSync(join(p.side, "waiting")))
    const [latest, full] = [readFileSync(p.path("data.bin")), bytesUnder(p.objects())]
    const freed = async (...more) =>
      JSON.parse((await p.loop("ls", "--prune", "--json", ...more)).stdout).find(({ kind }) => kind === "snapshots")
    expect((await freed("--dry-run")).bytes).toBeGreaterThan(27 * MB)
    expect(bytesUnder(p.objects())).toBe(full)
    await freed()
    expect(bytesUnder(p.objects())).toBeLessThan(19 * MB)
    p.touch("go")
    expect((await run.ended).code).toBe(0)
    const gone = await p.loop("restore", "2")
    expect([gone.code, gone.output]).toEqual([1, expect.stringContaining("deleted by `loop ls --prune`")])
    expect((await p.loop("log", "--diff")).stdout).toContain("no longer stored")
    for (const [round, content] of [
      ["0", data],
      ["4", latest],
    ] as const) {
      expect((await p.loop("restore", round)).code).toBe(0)
      expect(readFileSync(p.path("data.bin")).equals(content)).toBe(true)
    }
  })

  test("is shown to a judge, who may cite any part of it and ask git for it", async () => {
    const rows = `${"1234\n".repeat(2 * MB)}the needle\n${"1234\n".repeat(1000)}`
    const vote = { ok: true, reason: "Seen.", evidence: [{ path: "rows.txt", quote: "1234 the needle" }] }
    const judge = `git cat-file blob HEAD:rows.txt | cmp - rows.txt && echo '${JSON.stringify(vote)}'`
    const worker = "echo added >> rows.txt; echo fixed > state.txt"
    const p = loopWith({ worker, judge, lines: ["judged by JUDGE"], files: { "rows.txt": rows } })
    const { code, output } = await p.loop("run")
    expect(code, output).toBe(0)
    expect(p.prompt(1, "judge")).toContain(`@@ -${2 * MB + 999},3 +${2 * MB + 999},4 @@\n 1234\n 1234\n 1234\n+added\n`)
  })

  test("that is damaged in the store is found so, and mended by storing it again", async () => {
    const dir = mkdtempSync(join(tmpdir(), "store-"))
    const [store, file] = [new Store(join(dir, "store")), join(dir, "file")]
    writeFileSync(file, noise(3, 9 * MB))
    const { id } = await store.putFile(file, statSync(file))
    expect(id).toBe(execFileSync("git", ["hash-object", file], { encoding: "utf8" }).trim())
    truncateSync(join(store.objects, "pieces", readdirSync(join(store.objects, "pieces"))[0]), 100)
    expect(await store.prove(id)).toBe(false)
    await store.putFile(file, statSync(file))
    expect(await store.prove(id)).toBe(true)
  })

  describe("has a diff", () => {
    const store = new Store(mkdtempSync(join(tmpdir(), "store-")))
    const treeOf = (files) =>
      store.putFolder(
        Object.entries(files).map(([name, text]) => [name, { mode: FILE, id: store.put("blob", Buffer.from(text)) }]),
      )
    const diff = (a, b) => diffTrees(store, treeOf(a), treeOf(b), 80_000, [])
    const lines = Array.from({ length: 60_000 }, (_, n) => `row ${n % 5000} of the tablé ${n % 7}\n`)
    const text = lines.join("")

    test("that turns one version into the other", async () => {
      const place = fc.oneof(fc.nat(lines.length), fc.constantFrom(0, lines.length - 1, lines.length))
      const edits = fc.array(fc.tuple(place, fc.nat(30), fc.nat(30)), { minLength: 1, maxLength: 8 })
      const property = fc.asyncProperty(edits, fc.boolean(), async (all, ends) => {
        const edited = [...lines]
        for (const [at, removed, added] of all) edited.splice(at, removed, ...Array(added).fill(`nëw ${at}\n`))
        const after = `${edited.join("")}${ends ? "end\n" : "end"}`
        const [patch] = parsePatch(await diff({ "a b.txt": text }, { "a b.txt": after }))
        expect(applyPatch(text, patch) === after).toBe(true)
        const shown = patch.hunks.flatMap((hunk) => hunk.lines).filter((line) => /^[+-]/.test(line))
        expect(shown.length).toBeLessThanOrEqual(all.reduce((sum, [, removed, added]) => sum + removed + added, 1))
      })
      await fc.assert(property, { seed: 1, numRuns: 20 })
    })

    test("that tells a new file, a rename, a binary file and a long line", async () => {
      expect(await diff({}, { new: text })).toMatch(/new file[\s\S]*\n\+row 0 [\s\S]*not compared\. It had 0 bytes/)
      expect(await diff({ old: text }, { new: text })).toMatch(/^diff .*\nrename from old\nrename to new\n$/)
      expect(await diff({ bin: `\0${text}` }, { bin: `\0${text}!` })).toContain("Binary files")
      const half = "0123456789".repeat(MB / 8)
      expect(await diff({ line: half + half }, { line: `${half}NEEDLE${half}` })).toMatch(/\n\+\d+NEEDLE/)
    })
  })
})

describe("a run that is stopped", () => {
  test("gives up a long snapshot, and the next run clears what a kill left", async () => {
    const p = loopWith({ worker: "test $N = 1 && truncate -s 500G hole; echo fixed > state.txt" })
    const run = p.start("run")
    await until(() => p.calls().length > 0 && existsSync(join(p.objects(), "pieces")))
    run.child.kill("SIGTERM")
    expect((await run.ended).code).toBe(143)
    truncateSync(p.path("hole"), 0)
    writeFileSync(join(p.objects(), "tmp_left-by-a-kill"), "half")
    expect((await p.loop("run")).code).toBe(0)
    expect(readdirSync(p.objects()).filter((name) => name.startsWith("tmp_"))).toEqual([])
  })

  test("is not held up by a glob that would backtrack", async () => {
    const globs = [`${"*a".repeat(12)}*b`, `${"**a".repeat(12)}b`, `${"**/a/".repeat(12)}b`]
    const files = { ["a".repeat(200)]: "", [`${"a/".repeat(60)}c`]: "", [`${"a".repeat(199)}b`]: "mine" }
    const worker = `echo fixed > state.txt; echo changed > ${"a".repeat(199)}b`
    const lines = [`protect: ${globs.join(", ")}`, "judged by JUDGE", `show the judges: ${globs[0]}`]
    const p = loopWith({ worker, files, lines })
    expect((await p.loop("run")).code).toBe(0)
    expect(p.read(`${"a".repeat(199)}b`)).toBe("mine")
  })
})

test("a glob matches what picomatch does, also where it is matched without backtracking", () => {
  const pieces = [
    "a",
    "b",
    ".",
    "/",
    "*",
    "**",
    "/**/",
    "?",
    "[ab]",
    "[^a]",
    "{a,b*}",
    "!(a)",
    "@(a|b)",
    "*(ab)",
    "\\*",
  ]
  const word = (parts, maxLength) =>
    fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength }).map((all) => all.join(""))
  let matched = 0
  const property = fc.property(
    word(pieces, 4),
    word(["a", "b", "A", ".", "/", "*"], 6),
    fc.boolean(),
    (start, path, nocase) => {
      // A repeated group rules out the short cut.
      const glob = `${start}*(z)`
      const expected = picomatch(glob, { dot: true, nocase })(path)
      matched += Number(expected)
      expect(globMatcher(glob, { nocase })(path)).toBe(expected)
    },
  )
  fc.assert(property, { seed: 1, numRuns: 4000 })
  expect(matched).toBeGreaterThan(100)
})

describe("a machine that has run out", () => {
  const mount = (dir) => ["--dev-bind", "/", "/", "--size", String(MB), "--tmpfs", dir]
  const inSmallDisk = (p, script) =>
    spawnSync("bwrap", [...mount("/mnt"), "sh", "-c", `exec 2>&1; ${script}`], { cwd: p.dir, encoding: "utf8" }).stdout

  test.skipIf(lacks("sandbox"))("of temporary disk is told so", () => {
    const p = loopWith({ lines: ["judged by JUDGE"], files: { "data.bin": noise(4, 2 * MB) } })
    const output = inSmallDisk(p, `TMPDIR=/mnt node ${CLI} run`)
    expect(output).toMatch(/temporary folder \/mnt is full.*TMPDIR/)
    expect(output).not.toContain("UNTILMET_HOME")
  })

  test.skipIf(lacks("sandbox"))("of disk in the work tree is told so", () => {
    const worker = "rm data.bin; echo fixed > state.txt"
    const p = loopWith({ worker, files: { "data.bin": noise(5, 200_000), ".gitignore": "filler\n" } })
    const script = `cp -r . /mnt/p; cd /mnt/p; node ${CLI} run > /dev/null; cat /dev/zero > /mnt/filler; node ${CLI} restore 0`
    const output = inSmallDisk(p, script)
    expect(output).toMatch(/\/mnt\/p\b.*(full|ENOSPC)/)
    expect(output).not.toContain("UNTILMET_HOME")
  })

  const withLimit = (limit, cwd) =>
    spawnSync("sh", ["-c", `exec 2>&1; ulimit -n ${limit}; exec node ${CLI} run`], { cwd, encoding: "utf8" })
  const expectTold = ({ stdout }) => {
    expect(stdout).toMatch(/No file descriptors are left[\s\S]*ulimit -n/)
    expect(stdout).not.toMatch(/UNTILMET_HOME|delete|on PATH|\n\s+at /)
  }

  test.skipIf(process.platform === "win32")("of descriptors as it starts is told so", () => {
    expectTold(withLimit(28, loopWith({}).dir))
  })

  test.skipIf(process.platform === "win32").each([0, 1, 2])("of descriptors but %i in a round is told so", (spare) => {
    const config = `import { closeSync, openSync, writeFileSync } from "node:fs"
export default {
  goal: "Fix it", workspace: ".", permissions: "bypass", doneWhen: ${JSON.stringify(FIXED)},
  async agent() {
    writeFileSync("state.txt", "fixed")
    const held = []
    try { for (;;) held.push(openSync("/dev/null")) } catch {}
    for (const fd of held.slice(0, ${spare})) closeSync(fd)
  },
}`
    expectTold(withLimit(400, project({ "state.txt": "broken", "loop.config.mjs": config }).dir))
  })
})
