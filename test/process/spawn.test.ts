import { spawn as spawnNode } from "node:child_process"
import { randomUUID } from "node:crypto"
import { readdirSync, readFileSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"
import { describe, expect, test } from "vitest"
import { runProcess, shellQuote } from "../../src/process/run.js"
import { createSpawn, endLeftovers } from "../../src/process/spawn.js"
import { listProcesses, parsePs } from "../../src/process/table.js"
import { until } from "../support/project.js"
import { ownerProgram, scratch, sh, startOwner, tagged } from "./programs.js"

const spawn = createSpawn()
const linux = process.platform === "linux"
const isAlive = async (pid) => (await listProcesses()).some((row) => row.pid === Number(pid))

describe("running a program", () => {
  test("gives its code and both streams", async () => {
    const result = await sh(spawn, "cat; echo err >&2; exit 3", { input: "in" })
    expect(result).toEqual({ code: 3, signal: null, timedOut: false, aborted: false, stdout: "in", stderr: "err\n" })
  })

  test("a script can open its streams by name", async () => {
    const result = await sh(spawn, "set -e; cat /dev/stdin | tee /dev/stderr > /dev/stdout", { input: "x" })
    expect(result).toMatchObject({ code: 0, stdout: "x", stderr: "x" })
  })

  test("input that is absent, or never read, holds nothing up", async () => {
    expect((await sh(spawn, "cat")).code).toBe(0)
    const launch = { file: "true", args: [], cwd: tmpdir(), env: process.env }
    expect((await runProcess(spawn, launch, { input: "x".repeat(5e6) })).code).toBe(0)
  })

  test("a character split between writes arrives whole", async () => {
    expect((await sh(spawn, String.raw`printf '\342\202'; sleep 0.05; printf '\254'`)).stdout).toBe("€")
  })

  test("quoted words stay literal", async () => {
    const words = ["", "a b", "it's", '"$HOME" `x` \\ *', "ü\n;", "A=b", "~"]
    expect((await sh(spawn, `printf '%s|' ${words.map(shellQuote).join(" ")}`)).stdout).toBe(`${words.join("|")}|`)
  })

  test.each([
    [{ file: "no-such-program" }, "no such program"],
    [{ cwd: "/no/such/folder" }, "/no/such/folder does not exist"],
    [{ args: ["x".repeat(3e6)] }, "too long"],
  ])("one that cannot start gives 127 and the reason: %#", async (change, reason) => {
    const dir = scratch()
    let said = ""
    const launch = { file: "/bin/sh", args: [], cwd: tmpdir(), env: process.env, ...change }
    expect((await runProcess(createSpawn(dir), launch, { onOutput: (text) => (said += text) })).code).toBe(127)
    expect(said).toContain(reason)
    expect(readdirSync(dir)).toEqual([])
  })

  test("a late reader loses nothing", async () => {
    const child = spawn({ file: "head", args: ["-c", "60000", "/dev/zero"], cwd: tmpdir(), env: process.env })
    child.stderr.resume()
    await until(() => !child.running())
    // The delay is what is tested: a reader that comes well after the program has ended.
    await sleep(400)
    expect((await text(child.stdout)).length).toBe(60000)
    expect((await child.exited).code).toBe(0)
  })

  test("a limit of 36 days does not fire at once", async () => {
    expect(await sh(spawn, "sleep 0.05", { timeoutMs: 36 * 864e5 })).toMatchObject({ code: 0, timedOut: false })
  })

  test("an aborted signal starts nothing", async () => {
    expect(await sh(spawn, "echo ran", { signal: AbortSignal.abort() })).toMatchObject({ aborted: true, stdout: "" })
  })

  test("a listener that throws ends the program", async () => {
    const { env, alive } = tagged()
    const onOutput = () => JSON.parse("{")
    await expect(sh(spawn, "echo x; sleep 600", { env, onOutput })).rejects.toThrow(SyntaxError)
    expect(await alive()).toEqual([])
  })

  test.runIf(linux)("no descriptor is left open", async () => {
    const open = () => readdirSync("/proc/self/fd").length
    const before = open()
    for (let i = 0; i < 5; i++) await Promise.all([sh(spawn, "echo"), sh(spawn, "echo", { cwd: "/no/such/folder" })])
    await until(() => open() <= before)
  })

  test("100 MB pass through redaction and bounding in little memory", async () => {
    const program = ownerProgram(`
      const kept = new BoundedText(20000), stream = createRedactor({ MY_TOKEN: "abc123def456" }).stream()
      await run(createSpawn(), "yes 'a line of ordinary output' | head -c 50000000; head -c 50000000 /dev/zero; echo end",
        (text) => kept.add(stream.add(text)))
      console.log(JSON.stringify({ text: String(kept), kB: process.resourceUsage().maxRSS }))`)
    const { text, kB } = JSON.parse(await startOwner(program).ended)
    expect(text).toMatch(/^a line.*\[… 99\d{6} characters cut …\].*end\n$/s)
    expect(kB).toBeLessThan(130_000)
  })
})

describe.runIf(linux)("nothing is left running", () => {
  test.each([
    ["a server that holds the pipes", "sleep 600 &"],
    ["nohup", "nohup sleep 600 >/dev/null 2>&1 &"],
    ["setsid", "setsid sleep 600 &"],
    ["a double fork", "(setsid sh -c 'sleep 600 &' &) &"],
    ["an emptied environment", "env -i TAG=$TAG sleep 600 &"],
    ["a stopped process", "sleep 600 & kill -STOP $!"],
  ])("after %s", async (_name, command) => {
    const { env, alive } = tagged()
    for (let i = 0; i < 10; i++) expect(await sh(spawn, command, { env })).toMatchObject({ code: 0, timedOut: false })
    expect(await alive()).toEqual([])
  })

  test("after a time-out", async () => {
    const { env, alive } = tagged()
    expect(await sh(spawn, "sleep 600 & wait", { env, timeoutMs: 50 })).toMatchObject({ timedOut: true, code: null })
    expect(await alive()).toEqual([])
  })

  test("after an abort: one may tidy up, one that ignores signals is killed, a bystander lives", async () => {
    const { env, alive } = tagged()
    const bystander = spawnNode("sleep", ["600"])
    const abort = new AbortController()
    const command = `trap 'echo tidied; exit' TERM; setsid sh -c 'trap "" TERM; echo up; exec sleep 600' & wait`
    const result = await sh(spawn, command, { env, signal: abort.signal, onOutput: () => abort.abort() })
    expect(result).toMatchObject({ aborted: true, stdout: "up\ntidied\n" })
    expect(await alive()).toEqual([])
    expect(await isAlive(bystander.pid)).toBe(true)
    bystander.kill()
  })

  test("one that cannot be traced does not hold up the result", async () => {
    const ready = join(scratch(), "ready")
    const hide = `(env -i setsid sh -c 'echo $$ > ${ready}; exec sleep 600' &)`
    const result = await sh(spawn, `${hide}; until [ -s ${ready} ]; do sleep 0.01; done; echo done`)
    process.kill(Number(readFileSync(ready, "utf8")))
    expect(result).toMatchObject({ code: 0, stdout: "done\n" })
  })

  test("after kill -9 of the owner, nested runs included", async () => {
    const { env, alive } = tagged()
    const dir = scratch()
    const inner = ownerProgram(`await runProcess(createSpawn(), { ...shell("(setsid sleep 600 &); echo up; sleep 600"),
      cwd: "/", env: { TAG: process.env.TAG } }, { onOutput: (text) => { console.log(text); process.exit() } })`)
    const outer = ownerProgram(
      `await run(createSpawn(${JSON.stringify(dir)}), "node ${inner}; exec env -i TAG=$TAG sleep 600")`,
    )
    const owner = startOwner(outer, { env })
    await until(() => owner.seen.output.includes("up"))
    owner.child.kill("SIGKILL")
    await owner.ended
    expect(await endLeftovers(dir)).toBeGreaterThanOrEqual(3)
    expect(await alive()).toEqual([])
    expect(readdirSync(dir)).toEqual([])
  })

  test("a record with no pid yet finds its child, and a reused pid is spared", async () => {
    const [dir, mark] = [scratch(), randomUUID()]
    const ours = spawnNode("sleep", ["600"], { env: { ...process.env, UNTILMET_MARKS: mark } })
    const other = spawnNode("sleep", ["600"], { detached: true })
    writeFileSync(join(dir, mark), "")
    writeFileSync(join(dir, randomUUID()), `${other.pid} an-earlier-boot/1234`)
    expect(await endLeftovers(dir)).toBe(1)
    expect([await isAlive(ours.pid), await isAlive(other.pid)]).toEqual([false, true])
    other.kill()
    expect(await endLeftovers(join(dir, "missing"))).toBe(0)
  })
})

test("reads a listing in the form of macOS's ps", () => {
  const rows = parsePs(
    "  501     1   501 Ss   Mon Mar  2 09:15:01 2026     /bin/sleep 600 UNTILMET_MARKS=abc\n" +
      "  502   501   501 Z    Mon Mar  2 09:15:02 2026     <defunct>\n",
  )
  expect(rows).toMatchObject([{ pid: 501, parent: 1, session: 501, start: "Mon Mar  2 09:15:01 2026" }])
  expect(rows[0].environment).toContain("UNTILMET_MARKS=abc")
})
