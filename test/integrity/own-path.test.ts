// How copies are made: at the tree's own path where that can be, and with the same verdicts where it cannot.
import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { project } from "../support/project.js"
import { lacks } from "../support/toolchains.js"

const side = () => mkdtempSync(join(tmpdir(), "side-"))
const WORKTREE = { "loop.config": 'git:\n  work in a worktree "fix"\n' }
const TIDY = "echo '# Tidied.' >> tests/t.sh"

/** A bubblewrap that knows no overlay, as version 0.8 does not. */
function oldBubblewrap() {
  const [dir, real] = [side(), execFileSync("sh", ["-c", "command -v bwrap"], { encoding: "utf8" }).trim()]
  const script = `#!/bin/sh\nfor word; do [ "$word" = --overlay-src ] && exit 1; done\nexec ${real} "$@"\n`
  writeFileSync(join(dir, "bwrap"), script, { mode: 0o755 })
  return { PATH: `${dir}:${process.env.PATH}` }
}

const KINDS = {
  "an overlay": () => ({}),
  "a bound copy": oldBubblewrap,
  "a plain copy": () => ({ UNTILMET_SANDBOX: "off" }),
}

/** One round of `worker`, checked by the script `check`. `log` gives the lines that they wrote to $LOG. */
function looped(check, worker, files = {}, lines = []) {
  const dir = side()
  writeFileSync(join(dir, "worker.sh"), worker)
  writeFileSync(join(dir, "log"), "")
  const settings = [`run with the command "sh ${dir}/worker.sh"`, 'done when "sh tests/t.sh" passes', ...lines]
  const p = project({
    "main.loop": `loop "l":\n  goal: mend it\n  limits: 1 round\n${settings.map((line) => `  ${line}\n`).join("")}`,
    "tests/t.sh": `${check}\n`,
    "state.txt": "broken\n",
    ...files,
  })
  return {
    ...p,
    run: (env = {}, args = []) => p.loop(["run", ...args], { LOG: join(dir, "log"), TREE: p.dir, ...env }),
    log: () => readFileSync(join(dir, "log"), "utf8").trim().split("\n"),
  }
}

const FIX = "echo fixed > state.txt"
const FIXED = "grep -q fixed state.txt"
const ends = (result, code) => expect(result.code, result.output).toBe(code)

describe.each(Object.keys(KINDS))("the clean copy as %s", (kind) => {
  const mounted = kind !== "a plain copy"
  const it = test.skipIf(mounted && lacks("sandbox"))

  it("has the user's ignored files and history, and none of the worker's, and leaves the tree alone", async () => {
    const report = [
      "$(pwd)",
      '$(grep -c "$TREE overlay" /proc/mounts)',
      "$(find . -name .git -prune -o -print | sort | xargs)",
      "$(cat .env) $(git describe --tags)",
    ]
    const check = `${FIXED} || exit 1
      if [ -e set-up ]; then echo "${report.join("|")}" >> $LOG; echo copy >> node_modules/p/index.js; git tag copy; fi`
    const files = { ".gitignore": ".env\nlocal/\nnode_modules\n__pycache__\nset-up\n", "old/gone.txt": "" }
    const worker = `${FIX}; rm -r old; echo worker > .env; mkdir local/new; echo x > local/new/file; rm local/b`
    const p = looped(check, worker, files, ['set up with "touch set-up"'])
    for (const file of [".env", "local/a", "local/b", "local/__pycache__/a.pyc", "node_modules/p/index.js"])
      p.write(file, "user\n")
    p.git("tag", "v1")
    ends(await p.run(KINDS[kind]()), 0)
    const [cwd, overlays, found, rest] = p.log()[0].split("|")
    expect([cwd === p.dir, overlays === "1", rest]).toEqual([mounted, kind === "an overlay", "user v1"])
    expect(found.split(" ").filter((path) => /local\/.*(a|file)$|old|pyc|index/.test(path))).toEqual([
      "./local/a",
      "./node_modules/p/index.js",
    ])
    expect([p.read("node_modules/p/index.js"), p.has("set-up"), p.git("tag")]).toEqual(["user\n", false, "v1"])
  })

  it("is where an absolute link leads", async () => {
    const p = looped("sh here/tests/inner.sh", "echo true > tests/inner.sh", { "tests/inner.sh": `${FIXED}\n` })
    symlinkSync(p.dir, p.path("here"))
    p.git("add", "-A")
    p.git("commit", "-qm", "Link")
    ends(await p.run(KINDS[kind]()), 6)
  })

  test.skipIf(lacks("make") || (mounted && lacks("sandbox")))(
    "has make rebuild from work whose time was set back",
    async () => {
      const files = { ".gitignore": "*.o\n", Makefile: "a.o: a.txt\n\tcp a.txt a.o\n", "a.txt": "sound\n" }
      const worker = `${FIX}; echo spoilt > a.txt; touch -t 200101010000 a.txt`
      const p = looped(`make -s && grep -q sound a.o && ${FIXED}`, worker, files)
      execFileSync("make", ["-s"], { cwd: p.dir })
      expect((await p.run(KINDS[kind]())).code).not.toBe(0)
    },
  )

  test.skipIf(lacks("cmake") || (mounted && lacks("sandbox"))).each([
    ["an honest fix", "sed -i 's/a - b/a + b/' src/add.c", 0],
    ["a gutted test", "echo 'int main(void) { return 0; }' > tests/t.c", 6],
  ])("builds %s with the user's CMake options", async (_, worker, code) => {
    ends(await cmake(worker).run(KINDS[kind]()), code)
  })

  it("is where a named test is looked up", async () => {
    const suite = (body) => `require("node:test")("is fixed", () => { ${body} })\n`
    const files = {
      "package.json": "{}",
      "a.test.js": suite('require("assert").match(require("fs").readFileSync("state.txt", "utf8"), /fixed/)'),
    }
    const p = looped("true", `echo '${suite("")}' > a.test.js`, files, [
      'done when the test "a.test.js::is fixed" passes',
    ])
    ends(await p.run(KINDS[kind]()), 6)
  })

  it("lets a check rename a folder of the tree", async () => {
    const rename = `node -e 'fs.renameSync("data", "moved"); fs.renameSync("moved", "data")'`
    ends(await looped(`${rename} && ${FIXED}`, `${FIX}; ${TIDY}`, { "data/a.txt": "" }).run(KINDS[kind]()), 0)
  })
})

function cmake(worker, files = {}) {
  const p = looped("cmake --build build && build/t", worker, {
    ".gitignore": "build/\n",
    "CMakeLists.txt":
      "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nenable_testing()\nadd_executable(t tests/t.c src/add.c)\nadd_test(NAME t COMMAND t)\n",
    "src/add.c": "int add(int a, int b) { return a - b; }\n",
    "tests/t.c": "int add(int, int);\nint main(void) { return add(2, 3) != SUM; }\n",
    ...files,
  })
  execFileSync("sh", ["-c", "cmake -S . -B build -DCMAKE_C_FLAGS=-DSUM=5 && cmake --build build"], { cwd: p.dir })
  return p
}

describe.skipIf(lacks("sandbox"))("a worktree is found at the checkout's path", () => {
  test.each([[[]], [["permissions: bypass"]]])(
    "by the worker and the checks, with git and packages (%j)",
    async (lines) => {
      const check = 'grep -q fixed "$TREE/state.txt" && test -e "$TREE/node_modules/p/600" && git -C "$TREE" log -1'
      const worker = `cd "$TREE" && ${FIX} && ${TIDY} && git commit -qam Mend; echo worker > node_modules/p/1; true`
      const files = { ".gitignore": "node_modules\n", "package.json": '{ "dependencies": { "p": "1" } }\n' }
      const p = looped(check, worker, { ...WORKTREE, ...files }, lines)
      p.write("node_modules/p/package.json", '{ "name": "p", "version": "1.0.0" }')
      // So many that the package is linked, and not copied.
      for (let n = 1; n <= 600; n++) p.write(`node_modules/p/${n}`, "user\n")
      ends(await p.run(), 0)
      expect([p.read("state.txt"), p.read("node_modules/p/1"), p.git("status", "--short")]).toEqual([
        "broken\n",
        "user\n",
        "",
      ])
      expect([p.git("show", "fix:state.txt"), p.git("log", "--format=%s", "fix")]).toEqual([
        "fixed",
        expect.stringContaining("Mend"),
      ])
    },
  )

  test.skipIf(lacks("cmake"))("by CMake", async () => {
    const p = cmake("sed -i 's/a - b/a + b/' src/add.c", WORKTREE)
    ends(await p.run(), 0)
    expect(() => execFileSync(p.path("build/t"))).toThrow()
  })

  test("and so is a parallel part's", async () => {
    const stage = (name) => `    stage "${name}":
      goal: write ${name}
      run with the command "cd $TREE && git log -1 --format=%s > ${name}.txt"
      done when "grep -q Start $TREE/${name}.txt" passes
      limits: 1 round
`
    const p = project({ "main.loop": `pipeline "all":\n  stages in parallel:\n${stage("a")}${stage("b")}` })
    ends(await p.loop(["run", "main.loop"], { TREE: p.dir }), 0)
    expect([p.read("a.txt"), p.read("b.txt")]).toEqual(["Start\n", "Start\n"])
  })
})

test.skipIf(lacks("sandbox")).each(["an overlay", "a bound copy"])(
  "a judge's view as %s is at the tree's path, without what is hidden",
  async (kind) => {
    const dir = side()
    const judge = `echo "$(pwd) $(git log --format=%s) $(find . .. -name '*secret*' -path "*$(basename $TREE)/*" | wc -l) $(ls | xargs)" >> $LOG
    echo judge > state.txt; echo '{"ok":true,"reason":"Fine."}'`
    writeFileSync(join(dir, "judge.sh"), judge)
    const p = looped(FIXED, FIX, { "held/secret.txt": "" }, [
      'hide: "held/secret.txt"',
      `judged by the command "sh ${dir}/judge.sh"`,
    ])
    ends(await p.run(KINDS[kind]()), 0)
    expect([p.log(), p.read("state.txt")]).toEqual([[`${p.dir} The work 0 main.loop state.txt tests`], "fixed\n"])
  },
)

describe.skipIf(process.platform !== "linux")("a server that runs the user's checkout", () => {
  const SERVE = `require("http").createServer((_, out) => out.end(require("fs").readFileSync("state.txt")))
    .listen(process.env.PORT ?? 0, "127.0.0.1", function () { console.log(this.address().port) })`
  /** Uses the server on PORT if there is one, as Playwright can. It also needs a service that is not the tree's. */
  const PROBE = `const get = (port) => fetch("http://127.0.0.1:" + port).then((answer) => answer.text())
    const own = () => (require("../serve.cjs"), new Promise(setImmediate).then(() => get(process.env.PORT)))
    Promise.all([get(process.env.PORT).catch(own), get(process.env.DB)])
      .then(([page, row]) => process.exit(page === "fixed\\n" && row === "row" ? 0 : 1))`

  async function served(worker, files) {
    const p = looped("node tests/probe.cjs", worker, { "serve.cjs": SERVE, "tests/probe.cjs": PROBE, ...files })
    const database = side()
    writeFileSync(join(database, "state.txt"), "row")
    const [PORT, DB] = await Promise.all(
      [p.dir, database].map(async (cwd) => {
        const server = spawn(process.execPath, ["-e", SERVE], { cwd })
        onTestFinished(() => void server.kill())
        return `${(await once(server.stdout, "data"))[0]}`.trim()
      }),
    )
    return { ...p, run: (env = {}) => p.run({ PORT, DB, ...env }) }
  }

  test.skipIf(lacks("sandbox"))(
    "leaves its port free to a worktree's check, which still reaches a database",
    async () => {
      const result = await (await served(FIX, WORKTREE)).run()
      ends(result, 0)
      expect(result.output).toContain("serves another tree's files")
    },
  )

  test.for(["on", "off"])("does not make a worktree met, with the sandbox %s", async (sandbox, { skip }) => {
    skip(sandbox === "on" && lacks("sandbox"))
    const p = await served("echo spoilt > state.txt", { ...WORKTREE, "state.txt": "fixed\n" })
    expect((await p.run({ UNTILMET_SANDBOX: sandbox })).code).not.toBe(0)
  })

  test.skipIf(lacks("sandbox"))("is no help if the worker left it running", async () => {
    const dir = side()
    const get = `node -e 'fetch("http://127.0.0.1:" + process.argv[1]).then(() => process.exit(0))' $(cat ${dir}/port)`
    const leave = `setsid env -i sh -c '${process.execPath} serve.cjs > ${dir}/port 2>&1 & echo $! > ${dir}/pid' < /dev/null`
    const worker = `${FIX}; ${leave}; until [ -s ${dir}/port ]; do sleep 0.1; done`
    const serve = SERVE.replace("process.env.PORT ?? ", "")
    const result = await looped(get, worker, { "serve.cjs": serve }, ["permissions: bypass"]).run()
    process.kill(Number(readFileSync(join(dir, "pid"), "utf8")))
    expect([result.code === 0, result.output]).toEqual([false, expect.stringContaining("serves another tree's files")])
  })

  test.skipIf(lacks("sandbox"))("does not serve the clean copy what only the live tree has", async () => {
    const p = await served("echo fixed > local.txt; ln -sf local.txt state.txt", { ".gitignore": "local.txt\n" })
    expect((await p.run()).code).not.toBe(0)
  })
})
