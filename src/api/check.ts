// Running a bar with no worker: once, or at each end of a turn in a Claude Code conversation.

export { allowing, type CheckFindings, findingsOf, readAllowed } from "./check/allow.js"
export { type BarChoice, type ChosenCheck, withCheck } from "./check/choose.js"
export { answerHook, type HookInput } from "./check/claude-hook.js"
