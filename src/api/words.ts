// How endings, amounts and next steps are worded. The dashboard's page imports this, so nothing here may need Node.
export { takesWords } from "../core/events.js"
export { dollars, plural } from "../core/limits.js"
export { formatDuration } from "../plan/duration.js"
export { type Ending, EXIT_CODES, endingOf, nextStep, progressLines, reasonOf, typed } from "../run/endings.js"
