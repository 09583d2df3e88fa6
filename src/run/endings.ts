export * from "../core/endings.js"
