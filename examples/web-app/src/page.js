const escaped = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`)

const row = (item) => `<li><span>${escaped(item)}</span></li>`

export const page = (items) => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Shopping list</title>
<h1>Shopping list</h1>
<form method="post" action="/add"><label>Item <input name="item" required></label> <button>Add</button></form>
<ul>${items.map(row).join("")}</ul>
</html>`
