// Starting a run. Importing this loads the whole engine.
export { startRun } from "../run/start.js"
