export const onShelf = (stock, sku) => stock[sku] ?? 0
export const received = (stock, sku, quantity) => ({ ...stock, [sku]: onShelf(stock, sku) + quantity })
export const taken = (stock, sku, quantity) => received(stock, sku, -quantity)
export const isAvailable = (stock, line) => onShelf(stock, line.sku) >= line.quantity
export const shortOf = (stock, lines) => lines.filter((line) => !isAvailable(stock, line))
export const runningLow = (stock, least) => Object.keys(stock).filter((sku) => onShelf(stock, sku) < least)
export const toReorder = (stock, sku, most) => Math.max(0, most - onShelf(stock, sku))
export const reserved = (stock, line) => taken(stock, line.sku, line.quantity)
export const returned = (stock, line) => received(stock, line.sku, line.quantity)
