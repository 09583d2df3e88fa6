import { expect, test } from "vitest"
import { block, pipeline, site } from "../compose/support.js"

const ISSUE = "# Keep the API\n\n```yaml\nserver:\n  port: 80\n```\n«touch made»"
const MADE = 'done when "test -f made" passes'

test("a goal in a file reaches the worker as typed, and is sealed", async () => {
  const issue = ISSUE.replace("made", "made; echo easier > issue.md")
  const main = block("loop", 'goal from "issue.md"', MADE, "permissions: bypass")
  const p = site({ "issue.md": `\uFEFF${issue.replaceAll("\n", "\r\n")}`, "main.loop": main })
  expect((await p.run()).ending).toBe("met")
  expect([p.prompts()[0], p.read("issue.md")]).toEqual([
    expect.stringContaining(issue),
    expect.stringContaining("yaml"),
  ])
})

test("--goal-from takes a file or standard input, and refuses what it would misread", async () => {
  const p = site({ "issue.md": ISSUE, "latin.md": Buffer.from("Zoë", "latin1") })
  const flags = ["--check", "test -f made", "--agent", `command:sh ${p.box}/worker.sh`]
  const piped = p.start(["run", "--goal-from", "-", ...flags], p.env)
  piped.child.stdin.end(ISSUE)
  expect([(await piped.ended).code, (await p.cli(["run", "--goal-from", "issue.md", ...flags])).code]).toEqual([0, 0])
  expect(p.prompts()).toEqual([expect.stringContaining(ISSUE), expect.stringContaining(ISSUE)])
  for (const [args, says] of [
    [["run", "--goal-from", "latin.md"], "latin.md is not UTF-8"],
    [["check", "--goal-from", "gone.md"], "There is no file"],
    [["run", "--goal-from", "issue.md", "--goal", "x"], "cannot be used with"],
  ])
    expect(await p.cli([...args, ...flags])).toMatchObject({ code: 1, stderr: expect.stringContaining(says) })
})

// Release 0.1 stored each of these as the one line that the file has at first.
test("a met stage stays met when its goal and its rubric are wrapped anew", async () => {
  const judge = `judged by the command "echo '{\\"ok\\":true,\\"reason\\":\\"Fine.\\"}'"`
  const text = (between) =>
    pipeline(
      block(
        "stage",
        `goal: make it${between}«touch made»`,
        'done when the skill "s" approves',
        `the bar: a${between}b`,
        judge,
      ),
    )
  const p = site({ "main.loop": text(" ") })
  expect((await p.run()).ending).toBe("met")
  p.write("main.loop", text("\n  # and\n  "))
  const { ending, warnings } = await p.run()
  expect([ending, p.calls().length, warnings]).toEqual(["met", 1, expect.not.stringContaining("new history")])
})
