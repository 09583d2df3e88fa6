import { expect, test } from "vitest"
import { refusal } from "../../src/agents/permit.js"
import { simpleCommands } from "../../src/process/shell-syntax.js"

const shown = (line: string) =>
  simpleCommands(line).map(({ words, next, within }) => `${within}: ${words.join("·")} ${next}`)

test.each([
  [
    `! a 'b c' >out && d "$(e | f)" | g; h`,
    ["line: a·b c &&", "line: d·$(e | f) |", "substitution: e |", "substitution: f ;", "line: g ;", "line: h ;"],
  ],
  ["(cd a; b) || c # d", ["line: cd·a ;", "line: b ||", "line: c ;"]],
  ["if a; then b; fi && cat <<E\nc\nE", ["branch: a ;", "branch: b &&", "line: cat ;"]],
  ["a; fi; b", ["line: a ;", "line: b ;"]],
])("the commands of %j", (line, commands) => expect(shown(line)).toEqual(commands))

test.each([
  ["git push", true],
  ["git -C 'my repo' push", true],
  [`cd a && sudo /usr/bin/git -c a=b "push" origin`, true],
  [`bash -lc 'echo "$(git push)"'`, true],
  ["sh <<E\ngit push\nE", true],
  [`python -c "import os; os.system('git push')"`, true],
  ["git stash push", false],
  ["git status; echo push", false],
])("%j is a push: %s", (command, pushes) => {
  expect(refusal({ denyPush: true, sandboxed: true }, { kind: "execute", command }) !== undefined).toBe(pushes)
})
