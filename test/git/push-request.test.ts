import { expect, test } from "vitest"
import { asksToPush } from "../../src/git/push-request.js"

test.each([
  "May I push?",
  "The tests pass. Can I push the branch to origin?",
  "Is it OK to push these commits now?",
  "Do you want me to run `git push`?",
  "Should I push fix/login to the remote?",
])("a yes to %j allows a push", (question) => expect(asksToPush(`The worker asks: ${question}`)).toBe(true))

test.each([
  "Should I use push or concat?",
  "May I add push notifications?",
  "Can I push the deadline?",
  "Should I push it onto the stack?",
  "Should I push the change to the queue?",
  "I will not push. May I rename the module?",
  "May I rename the module instead of doing a git push?",
  "May I push? Or shall I only commit?",
  "Round 1 failed: git push was refused.\nHow should it go on?",
])("a yes to %j does not", (question) => expect(asksToPush(`The worker asks: ${question}`)).toBe(false))
