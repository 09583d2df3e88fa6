import { describe } from "vitest"
import { tryChanges } from "./compiled-loops.js"
import { SAMPLES } from "./compiled-projects.js"

describe.each(["cmake", "make", "cargo"])("%s", (name) => tryChanges(SAMPLES[name]))
