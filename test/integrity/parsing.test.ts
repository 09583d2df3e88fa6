import { expect, test } from "vitest"
import { finish, loopOn } from "../support/library.js"

test.each([
  "sh 'my scripts/all.sh'",
  "sh my\\ scripts/all.sh",
  'cd "my scripts" && sh all.sh',
  `sh -c "sh 'my scripts/all.sh'"`,
  "for f in 'my scripts/all.sh'; do sh \"$f\"; done",
  "sh ci.sh",
])("the script behind %s is part of the bar", async (command) => {
  const files = {
    "my scripts/all.sh": "false\n",
    "scripts/my own.sh": "false\n",
    "ci.sh": 'sh "$(dirname "$0")/scripts/my own.sh"\n',
  }
  const agent = { command: "echo true | tee -a 'my scripts/all.sh' 'scripts/my own.sh'" }
  const { loop } = loopOn({ doneWhen: [{ kind: "command", command }], agent, limits: { rounds: 1 } }, files)
  const { ending, of } = await finish(loop)
  expect(of("check").map(({ status }) => status)).toEqual(["failed", "passed"])
  expect(ending).not.toBe("met")
})
