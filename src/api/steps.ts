// Naming what this process is busy with, and hearing of what takes long.
export { during, duringSync, onSlowSteps, type SlowStep, stillBusy } from "../process/steps.js"
