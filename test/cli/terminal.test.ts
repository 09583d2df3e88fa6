import { execFileSync } from "node:child_process"
import { writeFileSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { CLI, type project, until } from "../support/project.js"
import { skipWithout } from "../support/toolchains.js"
import { counting, json, WAITS, worker } from "./fixtures.js"

skipWithout("tmux")

/** Runs `loop run` in a real terminal, under a tmux server of its own. */
function terminal(p: ReturnType<typeof project>, width = 80) {
  const tmux = (...args: string[]) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", p.path("../tmux"), ...args], { encoding: "utf8" })
  const command = `trap : INT; '${process.execPath}' '${CLI}' run; echo "exit $?"; read _`
  tmux("new-session", "-d", "-x", String(width), "-y", "50", "-c", p.dir, "sh", "-c", command)
  onTestFinished(() => void tmux("kill-server"))
  const screen = () => tmux("capture-pane", "-p", "-S", "-")
  const shows = (pattern: RegExp) => until(() => [screen()].find((text) => pattern.test(text)))
  return { shows, type: (...keys: string[]) => tmux("send-keys", ...keys) }
}

test("the live view shows the round, the agent's doings, each check and the spend, and leaves no trace", async () => {
  const hold = (file: string) => `until test -f ../${file}; do sleep 0.05; done`
  const script = worker(`test $LOOP_ROUND = 1 || ${hold("go")}; echo $LOOP_ROUND > count.txt`, 0.5)
  const slow = `done when "! grep -qx 2 count.txt || ${hold("checked")}" passes`
  const p = counting([slow, "limits: 4 rounds, $1.25"], script)
  const { shows } = terminal(p, 50)
  const working = await shows(/Round 2 of 4 · \$0\.50 of \$1\.25 ████░░░░░░ · .*\n {2}worker: /)
  expect(working).toMatch(/✗ "grep -qx 2 count.txt" passes {2}exit 1 \(\d/)
  p.write("../go", "")
  await shows(/\$1\.00 of \$1\.25.*\n {2}checking "! grep.*… \(\d+s\)\n/)
  p.write("../checked", "")
  const ended = await shows(/exit \d+\n/)
  expect(ended).toMatch(/Met\. 2 rounds, \$1\.00.*exit 0\n/s)
  expect(ended).not.toMatch(/░|checking|worker:/)
})

test("the live view names a slow step, and leaves no trace of it", async () => {
  const p = counting(['set up with "until test -f $HOME/set-up; do sleep 0.05; done"'], worker("echo 2 > count.txt"))
  const { shows } = terminal(p)
  await shows(/Round 1 of .*\n {2}setting up a copy with `until .*` \(\d+s\)\n/)
  writeFileSync(join(homedir(), "set-up"), "")
  expect(await shows(/exit \d+\n/)).not.toMatch(/setting up/)
})

test("a human check is asked at the terminal, and what was typed before it is no answer", async () => {
  const p = counting(['done when a human confirms "it reads well"'], `cat > prompt.txt\n${WAITS}`)
  const { shows, type } = terminal(p)
  await shows(/worker: /)
  type("y", "Enter")
  p.write("../go", "")
  await shows(/Do you confirm: it reads well\n.*\[y\/n\/l\]\n/)
  type("perhaps", "Enter")
  await shows(/perhaps\n.*\[y\/n\/l\]/)
  type("n", "Enter")
  await shows(/What should change\?/)
  type("larger type", "Enter")
  await shows(/Round 2\n.*it reads well\n.*\[y\/n\/l\]/s)
  expect(p.read("prompt.txt")).toContain("larger type")
  type("y", "Enter")
  expect(await shows(/exit \d+\n/)).toMatch(/Met\..*exit 0\n/s)
})

test.each([
  ["Ctrl-C", ["C-c"], 130],
  ["Ctrl-D", ["C-d"], 6],
  ["an approval from another shell", [], 0],
])("%s ends the question", async (_, keys, code) => {
  const p = counting(['done when a human confirms "it reads well"'], worker("echo 2 > count.txt"))
  const { shows, type } = terminal(p)
  await shows(/\[y\/n\/l\]/)
  if (keys.length > 0) type(...keys)
  else await json(p, ["approve"])
  expect(await shows(/exit \d+\n/)).toContain(`exit ${code}\n`)
})

test("`later` leaves a worker's question pending, and is not passed on as the answer", async () => {
  const p = counting([], 'echo "QUESTION: which way?"')
  const { shows, type } = terminal(p)
  await shows(/Your answer/)
  type("later", "Enter")
  expect(await shows(/exit \d+\n|Round 2\n/)).toContain("exit 6\n")
})
