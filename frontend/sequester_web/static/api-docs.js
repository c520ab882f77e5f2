// A link to a schema opens it.
const open = () => document.querySelector("details:target")?.setAttribute("open", "");
addEventListener("hashchange", open);
open();
