// Maven takes as long as all the other builds together, so it runs beside them.
import { tryChanges } from "./compiled-loops.js"
import { SAMPLES } from "./compiled-projects.js"

tryChanges(SAMPLES.maven)
