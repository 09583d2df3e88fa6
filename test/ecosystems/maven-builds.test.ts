// Each of these loops starts Maven about five times. Set EVERY_MAVEN_CASE to try all the shortcuts, and not the first two.
import { tryChanges } from "./compiled-loops.js"
import { SAMPLES } from "./compiled-projects.js"

const { maven } = SAMPLES
tryChanges(process.env.EVERY_MAVEN_CASE ? maven : { ...maven, shortcuts: maven.shortcuts.slice(0, 2) })
